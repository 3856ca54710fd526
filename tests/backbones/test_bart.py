import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from pairwise_plugins import Orderer, create_encoder
from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.padding_free import is_supported
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.training import TrainingConfig, train

TEXTS = [[" first rain", " second birds sang"], [" third"], [" fourth we left home today", " fifth again"]]


def batch(backbone):
    rows = [backbone.rows.row(backbone.rows.tokenize(text)) for text in TEXTS]
    return backbone.rows.pad(rows, torch.device("cpu"))


@pytest.mark.parametrize("padding_free", [True, False])
@pytest.mark.parametrize(
    "kind", ["BartModel", "BartForConditionalGeneration", "BartForSequenceClassification"]
)
def test_it_gives_the_states_of_barts_own_encoder(make_bart, kind, padding_free):
    folder = make_bart(kind)
    backbone, stock = Backbone(folder).eval(), transformers.AutoModel.from_pretrained(folder).encoder
    backbone.padding_free, tokens = padding_free, batch(backbone)
    real = tokens.attention_mask.bool()
    expected = stock(input_ids=tokens.input_ids, attention_mask=tokens.attention_mask).last_hidden_state
    torch.testing.assert_close(backbone(tokens)[real], expected[real], atol=1e-5, rtol=1e-4)
    assert is_supported(backbone.model) and backbone.max_length == 64
    # The encoder's weights and one row of zeros for the segments: nothing of the decoder.
    assert backbone.model.num_parameters() == stock.num_parameters() + 16


def test_the_pair_encoder_reads_the_difference_of_the_sentences_mean_states(tiny_bart):
    encoder, sentences = create_encoder("bart", backbone=tiny_bart).eval(), ["first rain", "we left home"]
    tokens = transformers.AutoTokenizer.from_pretrained(tiny_bart)(*sentences, return_tensors="pt")
    [states] = transformers.AutoModel.from_pretrained(tiny_bart).encoder(**tokens).last_hidden_state
    first, second = (states[[side == at for at in tokens.sequence_ids()]].mean(0) for side in (0, 1))
    expected = encoder.head(torch.nn.functional.layer_norm(first - second, [16]))[0]
    torch.testing.assert_close(encoder([sentences]).logits[0, 0, 1], expected, atol=1e-4, rtol=1e-4)


def test_only_its_lowest_layers_can_be_loaded(tiny_bart):
    backbone = Backbone(tiny_bart, layers=1).eval()
    tokens, stock = batch(backbone), transformers.AutoModel.from_pretrained(tiny_bart).encoder
    states = stock(
        input_ids=tokens.input_ids, attention_mask=tokens.attention_mask, output_hidden_states=True
    )
    real = tokens.attention_mask.bool()
    torch.testing.assert_close(backbone(tokens)[real], states.hidden_states[1][real], atol=1e-5, rtol=1e-4)


def test_a_missing_weight_of_the_encoder_is_refused(make_bart):
    folder = make_bart()
    weights = load_file(f"{folder}/model.safetensors")
    kept = {name: weight.clone() for name, weight in weights.items() if name != "encoder.layers.1.fc1.bias"}
    del weights
    save_file(kept, f"{folder}/model.safetensors", {"format": "pt"})
    with pytest.raises(CheckpointError, match="lacks 1 weights"):
        Backbone(folder)


def test_a_bart_that_no_roberta_computes_runs_its_own_encoder(make_bart):
    folder = make_bart(scale_embedding=True)
    backbone, stock = Backbone(folder).eval(), transformers.AutoModel.from_pretrained(folder).encoder
    tokens = batch(backbone)
    expected = stock(input_ids=tokens.input_ids, attention_mask=tokens.attention_mask).last_hidden_state
    torch.testing.assert_close(backbone(tokens, first_only=True), expected[:, :1])


def test_a_light_and_a_complete_checkpoint_give_the_same_answers(tiny_bart, make_corpus, tmp_path):
    options = {"backbone": tiny_bart, "lora_rank": 2, "light": True, "max_steps": 3, "learning_rate": 0.01}
    train(TrainingConfig(train=make_corpus(12), output=tmp_path / "light", cpu=True, **options))
    light = Orderer.from_pretrained(tmp_path / "light", device="cpu")
    light.save_pretrained(tmp_path / "complete")
    complete = Orderer.from_pretrained(tmp_path / "complete", device="cpu")
    text = ["second rain", "first birds", "third home"]
    assert complete.pair_probabilities(text) == pytest.approx(light.pair_probabilities(text), abs=1e-6)
    assert abs(light.pair_probabilities(text) - 0.5).max() > 1e-3

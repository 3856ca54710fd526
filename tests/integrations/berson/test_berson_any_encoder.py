"""Any encoder inside a stand-in that builds, calls and saves its parts the way the authors' code does."""

import json
import random
import runpy
from argparse import Namespace
from pathlib import Path

import pytest
import torch
from torch import nn

from pairwise_plugins import Orderer, PairwiseError, list_encoders
from pairwise_plugins.integrations.berson.any_encoder import TextTokenizer, choose_classes
from pairwise_plugins.integrations.berson.importer import import_checkpoint

STORY = ["first rain fell", "second café", "third birds sang again today", "fourth we left"]


class Config(Namespace):
    @classmethod
    def from_pretrained(cls, folder):
        return cls(**json.loads((Path(folder) / "config.json").read_text()))

    def to_dict(self):
        return dict(vars(self))


@pytest.fixture
def stand_in(authors_weights):
    class StandIn(nn.Module):
        """Has their weights' names, and pads a batch with zeros to its most pairs and longest row."""

        config_class = Config

        def __init__(self, config, args):
            super().__init__()
            self.config = config
            shapes = authors_weights(config.hidden_size, layers=args.inter_layers, feed_forward=args.ff_size)
            for name, weight in shapes[0].items():
                *path, last = name.split(".")
                owner = self
                for part in path:
                    if not hasattr(owner, part):
                        owner.add_module(part, nn.Module())
                    owner = getattr(owner, part)
                owner.register_parameter(last, nn.Parameter(weight))

        def forward(self, batch):
            most, length = (max(one[key] for one in batch) for key in ("pairs_num", "max_sample_len"))
            ids, mask = torch.zeros(2, len(batch), most, length, dtype=torch.int64)
            pairs = torch.tensor([one["pairs_list"] + [[0, 1]] * (most - one["pairs_num"]) for one in batch])
            for at, one in enumerate(batch):
                for table, key in ((ids, "input_ids"), (mask, "masked_ids")):
                    for number, row in enumerate(one[key]):
                        table[at, number, : len(row)] = torch.tensor(row)
            counts = [torch.tensor([one[key] for one in batch]) for key in ("passage_length", "pairs_num")]
            states, first = self.bert(ids.flatten(0, 1), attention_mask=mask.flatten(0, 1), head_mask=None)
            return self.two_level_encoder(states, pairs, *counts, None, "cpu", None, first)

    return StandIn


@pytest.fixture
def start(stand_in, tiny_bert, tmp_path):
    """Begins a run as their patched script does, giving the model and its arguments."""

    def begin(**changes):
        args = Namespace(
            model_name_or_path=str(tmp_path),
            output_dir=str(tmp_path / "run"),
            do_train=True,
            encoder="bert",
            encoder_options={"backbone": tiny_bert},
            max_seq_length=4,
            heads=2,
            inter_layers=2,
            ff_size=40,
            para_dropout=0.1,
            beam_size=3,
            pairwise_loss_lam=0.5,
        )
        vars(args).update(changes)
        model_class, tokenizer_class = choose_classes(stand_in, None, args)
        assert tokenizer_class is TextTokenizer
        return model_class.from_pretrained(
            args.model_name_or_path, config=Config(hidden_size=8), args=args
        ), args

    return begin


def features(sentences):
    return TextTokenizer().encode_plus([" <eos> ".join(sentences)], None, max_length=4)


@pytest.mark.filterwarnings("ignore:.* were truncated")
@pytest.mark.parametrize("name", [*list_encoders(), "layer-mix"])
def test_what_is_trained_imports_with_the_same_scores(
    name, start, tiny_bert, tiny_albert, tmp_path, scratch_registry, root
):
    runpy.run_path(str(root / "examples" / "plugin" / "layer_mix.py"))
    backbone = [tiny_bert, tiny_albert] if name.startswith("ensemble") else tiny_bert
    model, args = start(encoder=name, encoder_options={"backbone": backbone})
    random.seed(0)
    batch = [features(STORY[:2]), features(STORY), features(STORY[:1])]
    untrained = model(batch)[2]
    sentences, pairs, listed, *_ = model.train()(batch)
    (sentences.sin().sum() + pairs.sin().sum() + listed.sin().sum()).backward()
    torch.optim.Adam(model.two_level_encoder.parameters(), lr=0.02).step()
    model.save_pretrained(args.output_dir)
    listed = model.eval()(batch)[2]
    assert not listed.allclose(untrained, atol=1e-3)

    import_checkpoint(args.output_dir, tmp_path / "imported")
    ours = Orderer.from_pretrained(tmp_path / "imported", device="cpu").pair_probabilities(STORY)
    gold = batch[1]["shuffled_index"]
    theirs = listed.view(3, 12, 2)[1].softmax(1)[:, 1].tolist()
    assert theirs == pytest.approx([ours[gold[i], gold[j]] for i, j in batch[1]["pairs_list"]], abs=1e-4)
    torch.testing.assert_close(type(model).from_pretrained(args.output_dir, args=args)(batch), model(batch))


def test_the_vectors_follow_their_shuffle_and_are_zero_at_padding(start):
    model, _ = start()
    random.seed(1)
    batch = [features(STORY), features(STORY[:3])]
    sentences, pairs, _, scores, *_ = model(batch)
    for at, one in enumerate(batch):
        count = one["passage_length"]
        alone = model.two_level_encoder.host.encoder([[STORY[gold] for gold in one["shuffled_index"]]])
        torch.testing.assert_close(sentences[at, :count], alone.sentences[0])
        torch.testing.assert_close(pairs[at, :count, :count], alone.pairs[0])
        assert alone.truncated.sum() > 0
    assert not (sentences[1, 3].any() or pairs[1, 3].any() or scores[1, :, 3].any() or scores[0, 2, 2].any())


def test_their_own_layers_import_as_those_of_a_bert_checkpoint_do(
    start, authors_weights, authors_folder, tmp_path, cli
):
    model, args = start()
    model.save_pretrained(args.output_dir)
    code, _, warnings = cli("berson", "import", args.output_dir, "--output", tmp_path / "found")
    assert (code, warnings) == (0, "")
    import_checkpoint(authors_folder(*authors_weights()), tmp_path / "expected", heads=2, max_seq_length=4)
    found, expected = (
        Orderer.from_pretrained(tmp_path / name, device="cpu").host for name in ("found", "expected")
    )
    for part in ("pointer", "paragraph_encoder"):
        torch.testing.assert_close(getattr(found, part).state_dict(), getattr(expected, part).state_dict())
    assert (found.spec["options"]["heads"], found.beam_width, found.pair_loss_weight) == (2, 3, 0.5)


def test_a_later_run_finds_the_saved_model_without_being_told(start, stand_in, tmp_path):
    model, args = start()
    model.key_linear.weight.data += 1
    model.save_pretrained(args.output_dir)
    untold = {"encoder": None, "encoder_options": {}, "heads": 4}
    for changes in ({"do_train": False}, {"model_name_or_path": args.output_dir, "output_dir": "other"}):
        later, _ = start(**untold, **changes)
        torch.testing.assert_close(later.state_dict(), model.state_dict())
        assert later.settings == model.settings
    assert choose_classes(stand_in, "theirs", Namespace(**vars(args) | untold)) == (stand_in, "theirs")


def test_mistakes_are_explained(start, tmp_path):
    model, args = start()
    run, output = Path(args.output_dir), tmp_path / "imported"
    model.save_pretrained(run)
    mistakes = {
        "unknown encoder 'bret'": lambda: start(encoder="bret"),
        "must be a JSON object": lambda: start(encoder_options=["a"]),
        "but no encoder": lambda: start(encoder=None),
        "heads must divide": lambda: start(heads=3),
        "name the same ones, or none": lambda: start(encoder="joint", model_name_or_path=str(run)),
        "was not trained with an encoder": lambda: type(model).from_pretrained(tmp_path, args=args),
        "records how it was trained; drop `heads`": lambda: import_checkpoint(run, output, heads=8),
        "would replace the input": lambda: import_checkpoint(run, run / "encoder", overwrite=True),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(PairwiseError, match=message):
            mistake()
    start()[0].two_level_encoder.host.double().save(run / "encoder")
    with pytest.raises(PairwiseError, match="is not the file that was saved with"):
        import_checkpoint(run, output)
    assert not output.exists()

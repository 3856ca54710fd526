"""Where a context stands in each encoder's rows. The contract has what holds for all of them."""

import pytest
import torch
import transformers

from pairwise_plugins import create_encoder
from pairwise_plugins.backbones.token_batch import BatchBuilder
from pairwise_plugins.encoders import LocalPair
from pairwise_plugins.encoders.base import encode
from pairwise_plugins.errors import InputError, OptionError

TEXT = ["second birds sang", "first", "third we left home"]


def stock_states(folder, text, segments):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = torch.tensor([tokenizer.convert_tokens_to_ids(text.split())])
    model = transformers.AutoModel.from_pretrained(folder)
    return model(ids, token_type_ids=torch.tensor([segments])).last_hidden_state[0]


def test_a_pair_follows_its_context_whose_words_are_not_pooled(tiny_bert):
    options = {"pair_state": "difference", "pair_vector": "cls", "outputs": ["pairs"], "context_length": 2}
    found = create_encoder("bert", backbone=tiny_bert, **options).eval()([TEXT], ["rain fell today"])
    row = "[CLS] rain fell [SEP] [SEP] first [SEP] second birds sang [SEP]"
    states = stock_states(tiny_bert, row, [0, 1, 1, 1, 1, 0, 0, 1, 1, 1, 1])
    expected = torch.nn.functional.layer_norm(states[5] - states[7:10].mean(0), [16])
    torch.testing.assert_close(found.pairs[0, 1, 0], expected, atol=1e-4, rtol=1e-4)


def test_a_row_of_several_sentences_has_the_context_once(tiny_bert):
    encoder = create_encoder(
        "cls", backbone=tiny_bert, together=True, outputs=["sentences"], context_length=2
    )
    row = "[CLS] rain [SEP] [SEP] first [SEP] [CLS] second [SEP]"
    expected = stock_states(tiny_bert, row, [0] * 6 + [1] * 3)[[0, 6]]
    found = encoder.eval()([["first", "second"]], ["rain"]).sentences[0]
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("name", "options"),
    [("split", {"lower_layers": 0}), ("cls", {"together": True}), ("lstm", {"bidirectional": False})],
)
def test_other_layouts_read_it_too(tiny_bert, name, options):
    torch.manual_seed(0)
    encoder = create_encoder(name, backbone=tiny_bert, context_length=3, **options).eval()
    one, other = encoder([TEXT, TEXT], ["rain fell", "we left"]).logits
    assert (one - other).abs().max() > 1e-5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in ("bart", "single-global", "split", "lstm", "cls")),
        ("cls", {"together": True}),
    ],
)
def test_no_row_is_longer_than_max_length(tiny_bert, tiny_bart, monkeypatch, name, options):
    lengths, pad = [], BatchBuilder.pad
    monkeypatch.setattr(
        BatchBuilder,
        "pad",
        lambda self, rows, device: lengths.extend(map(len, rows)) or pad(self, rows, device),
    )
    backbone = tiny_bart if name == "bart" else tiny_bert
    encoder = create_encoder(name, backbone=backbone, max_length=32, context_length=9, **options)
    encoder([["rain " * 40] * 5], ["birds " * 40])
    assert 30 <= max(lengths) <= 32
    with pytest.raises(OptionError, match="no room for sentences"):
        create_encoder(name, backbone=backbone, max_length=32, context_length=27, **options)


def test_only_the_members_with_a_budget_get_it(tiny_bert):
    class Older(LocalPair):
        def forward(self, paragraphs):
            return super().forward(paragraphs)

    older, reader = (
        Older(tiny_bert, context_length=4),
        create_encoder("bert", backbone=tiny_bert, context_length=4),
    )
    ensemble = create_encoder("ensemble", members=[older, reader]).eval()
    assert ensemble.reads_context and not older.reads_context
    expected = older([TEXT]).logits + reader([TEXT], ["rain"]).logits
    torch.testing.assert_close(encode(ensemble, [TEXT], ["rain"]).logits, expected)


@pytest.mark.parametrize("contexts", ["ab", ["rain"], []])
def test_each_paragraph_needs_an_entry(tiny_bert, contexts):
    with pytest.raises(InputError, match="each of 2 paragraphs"):
        create_encoder("bert", backbone=tiny_bert, context_length=4)([TEXT, TEXT], contexts)

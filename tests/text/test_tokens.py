"""Tokens and windows from a tokenizer.json alone, against transformers and the joint encoder."""

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer

from pairwise_plugins import create_encoder
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.text.tokens import RowBuilder
from pairwise_plugins.text.windows import RowLayout, Windows, pooling_weights


@pytest.fixture
def builder(tiny_bert):
    tokenizer = Tokenizer.from_file(f"{tiny_bert}/tokenizer.json")
    # As many files on the hub have them.
    tokenizer.enable_truncation(4)
    tokenizer.enable_padding(length=30)
    return RowBuilder(tokenizer, unknown=1, padding=0, special=range(5))


def test_arrays_are_those_of_the_stock_tokenizer(builder, tiny_bert):
    pairs = [("Rain fell, quietly.", "We left ☂ home"), ("ok", "birds sang")]
    found = builder.arrays([builder.row(builder.tokenize(pair)) for pair in pairs])
    stock = transformers.AutoTokenizer.from_pretrained(tiny_bert)(pairs, padding=True)
    assert found["input_ids"].tolist() == stock["input_ids"]
    assert found["segment_ids"].tolist() == stock["token_type_ids"]
    assert found["attention_mask"].tolist() == stock["attention_mask"]
    assert found["is_word"].tolist() == [[side is not None for side in stock.sequence_ids(n)] for n in (0, 1)]


def test_the_unknown_share_counts_characters(builder):
    assert builder.unknown_share(["rain ☂☂☂", "we"]) == pytest.approx(3 / 9)


def test_a_call_of_the_shared_tokenizer_changes_no_later_row(tiny_bert):
    backbone, text = Backbone(tiny_bert), ["rain [SEP] fell again today"]
    before = backbone.rows.tokenize(text)
    assert backbone.tokenizer(text, truncation=True, max_length=4)["input_ids"][0][2:] == [3, 3]
    assert backbone.rows.tokenize(text) == before


@pytest.mark.parametrize("keep", ["start", "ends"])
@torch.no_grad()
def test_stitching_in_numpy_gives_the_joint_encoders_vectors(keep, builder, tiny_bert):
    paragraphs = [
        ["we", "rain fell", "first second third fourth fifth sixth", "home", "we left", "sang"],
        ["we"],
    ]
    options = {"backbone": tiny_bert, "max_length": 12, "keep": keep, "outputs": ["sentences"]}
    encoder = create_encoder("joint", **options).eval()
    windows = Windows(builder, paragraphs, RowLayout(12, 4, keep))
    arrays = builder.arrays(windows.rows)
    inputs = (torch.from_numpy(arrays[key]) for key in ("input_ids", "attention_mask", "segment_ids"))
    states = encoder.backbone.model(*inputs).last_hidden_state.numpy()
    [weights] = pooling_weights(arrays["sentence_ids"], arrays["is_word"], np.arange(windows.width), "mean")
    means = weights @ states
    vectors = np.zeros((7, 16))
    np.add.at(vectors, windows.owners, means.reshape(-1, 16)[windows.places] * windows.weights[:, None])
    encoding = encoder(paragraphs)
    assert len(windows.rows) > 3 and vectors == pytest.approx(
        encoding.sentences[encoding.mask].numpy(), abs=1e-5
    )
    assert windows.truncated.tolist() == [False, False, True, False, False, False, False]
    [kept] = builder.tokenize(["first second " + ("third fourth" if keep == "start" else "fifth sixth")])
    assert any(row.input_ids[at : at + 4] == kept for row in windows.rows for at in range(len(row)))


@pytest.mark.parametrize(("count", "times_read"), [(100, 2), (101, 1), (333, 1)])
def test_only_a_very_long_paragraph_is_read_without_overlap(builder, count, times_read):
    text = [" ".join(["rain"] * (1 + number % 3)) for number in range(count)]
    windows = Windows(builder, [text], RowLayout(32, 8, "start"))
    readings = np.bincount(windows.owners, minlength=count)
    assert readings.min() == 1 and np.median(readings) == times_read
    assert min(max(row.sentence_ids) + 1 for row in windows.rows) >= 4

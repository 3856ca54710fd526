import pytest
import torch
import transformers

from pairwise_plugins import create_encoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.text.windows import Windows

TEXT = ["second birds sang", "first", "third we left home"]
RUNNING = {"separators": False, "pooling": "mean-ends", "outputs": ["sentences"]}


def test_without_separators_it_reads_running_text_and_pools_mean_first_and_last(tiny_bart):
    encoder = create_encoder("joint", backbone=tiny_bart, **RUNNING).eval()
    tokens = transformers.AutoTokenizer.from_pretrained(tiny_bart)(" " + " ".join(TEXT), return_tensors="pt")
    [states] = transformers.AutoModel.from_pretrained(tiny_bart).encoder(**tokens).last_hidden_state
    joined = torch.stack([torch.cat([own.mean(0), own[0], own[-1]]) for own in states[1:-1].split([3, 1, 4])])
    expected = (joined - joined.mean(1, keepdim=True)) / joined.std(1, correction=0, keepdim=True)
    torch.testing.assert_close(encoder([TEXT]).sentences[0], expected, atol=1e-4, rtol=1e-4)


def test_a_context_changes_only_its_own_paragraph_and_only_its_budget_is_read(tiny_bert):
    encoder = create_encoder("joint", backbone=tiny_bert, context_length=2).eval()
    plain = encoder([TEXT]).logits[0]
    none, short, long, other = encoder([TEXT] * 4, [None, "rain fell", "rain fell today", "we left"]).logits
    torch.testing.assert_close(none, plain)
    torch.testing.assert_close(short, long)
    assert (short - plain).abs().max() > 1e-3 and (short - other).abs().max() > 1e-3


def test_an_encoder_without_a_budget_reads_no_context(tiny_bert):
    encoder = create_encoder("joint", backbone=tiny_bert).eval()
    assert not encoder.reads_context
    assert torch.equal(encoder([TEXT], ["rain fell"]).logits, encoder([TEXT]).logits)


@pytest.mark.parametrize("separators", [True, False])
def test_every_window_has_the_context_and_at_least_two_sentences(tiny_bart, separators):
    encoder = create_encoder(
        "joint", backbone=tiny_bart, separators=separators, context_length=9, max_length=32
    )
    text = [" ".join(["rain"] * length) for length in (40, 3, 40, 40, 1, 7, 40)]
    windows = Windows(encoder.backbone.rows, [text], encoder.layout, ["birds sang " * 20])
    assert len(windows.rows) > 3 and set(windows.owners) == set(range(len(text)))
    assert len({tuple(row.input_ids[:13]) for row in windows.rows}) == 1
    for row in windows.rows:
        assert len(row) <= 32 and row.sentence_ids.count(-1) == 13 and max(row.sentence_ids) >= 1


def test_a_context_that_would_crowd_out_the_sentences_is_refused(tiny_bert):
    with pytest.raises(OptionError, match="no room for sentences"):
        create_encoder("joint", backbone=tiny_bert, context_length=30, max_length=32)

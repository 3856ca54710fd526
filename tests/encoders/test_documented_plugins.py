"""The plugins of docs/plugins.md, run from the page's own text; and how often any encoder tokenises."""

import re
import shutil

import pytest
from tokenizers import Tokenizer

from pairwise_plugins import Orderer, create_encoder, create_host
from pairwise_plugins.data import Paragraph
from pairwise_plugins.testing import EncoderContract
from pairwise_plugins.training import TrainingConfig, train


@pytest.fixture
def documented(scratch_registry, root):
    page = (root / "docs" / "plugins.md").read_text()
    for block in re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if "@register_encoder" in block:
            exec(block, {"__name__": "plugin"})


class TestBiEncoder(EncoderContract):
    @pytest.fixture
    def encoder_name(self, documented):
        return "bi-encoder"


def test_it_trains_with_lora_and_saves_in_both_forms(documented, tiny_bert, make_corpus, tmp_path):
    source, sentences = shutil.copytree(tiny_bert, tmp_path / "source"), make_corpus(1)[0]
    options = {"encoder": "bi-encoder", "backbone": str(source), "lora_rank": 2, "learning_rate": 0.05}
    for name in ("light", "whole"):
        where = {"output": tmp_path / name, "light": name == "light"}
        train(TrainingConfig(train=make_corpus(8), max_steps=3, cpu=True, **where, **options))
    light, fresh = Orderer.from_pretrained(tmp_path / "light"), create_encoder("bi-encoder", backbone=source)
    shutil.rmtree(source)
    whole = Orderer.from_pretrained(tmp_path / "whole")
    # The light form is stored in float16.
    assert whole.pair_probabilities(sentences) == pytest.approx(light.pair_probabilities(sentences), abs=1e-3)
    before, after = (one.backbone.model.state_dict() for one in (fresh, whole.host.encoder))
    assert before["embeddings.word_embeddings.weight"].equal(after["embeddings.word_embeddings.weight"].cpu())
    assert not before["encoder.layer.0.output.dense.weight"].equal(
        after["encoder.layer.0.output.dense.weight"].cpu()
    )


@pytest.mark.parametrize(
    ("name", "tokenizers"),
    [*((name, 1) for name in ("joint", "bert", "single-global", "layer-mix", "bi-encoder")), ("ensemble", 2)],
)
def test_a_batch_is_tokenised_once_for_each_distinct_tokenizer(
    name, tokenizers, documented, tiny_bert, tiny_albert, monkeypatch
):
    backbone = tiny_bert if tokenizers == 1 else [tiny_bert, tiny_albert]
    host = create_host("pairwise", encoder=create_encoder(name, backbone=backbone))
    calls, encode_batch = [], Tokenizer.encode_batch

    def counted(tokenizer, texts, **options):
        calls.append(texts)
        return encode_batch(tokenizer, texts, **options)

    monkeypatch.setattr(Tokenizer, "encode_batch", counted)
    found = host.score_paragraphs([Paragraph(("rain", "we")), Paragraph(("☂☂☂☂", "fell"))])
    assert calls == [["rain", "we", "☂☂☂☂", "fell"]] * tokenizers
    assert [one.unknown_share for one in found] == [0, 0.5]

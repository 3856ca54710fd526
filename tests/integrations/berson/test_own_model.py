"""The code of docs/own-model.md."""

import re
import runpy

import pytest


@pytest.fixture
def blocks(root):
    return re.findall(r"```python\n(.*?)```", (root / "docs" / "own-model.md").read_text(), re.DOTALL)


def test_the_page_shows_the_example_as_it_is(blocks, root):
    assert (root / "examples" / "own_model.py").read_text() in blocks


def test_the_plain_module_trains_its_encoder(blocks, tiny_albert):
    names = {}
    exec(blocks[0].replace('"albert/albert-base-v2"', repr(tiny_albert)), names)
    assert names["scores"].shape == (2, 3)
    assert names["model"].encoder.backbone.model.embeddings.word_embeddings.weight.grad.any()


def test_the_example_learns(scratch_registry, root, tiny_bert, make_corpus, write_corpus, tmp_path, capsys):
    paragraphs = make_corpus(100)
    main = runpy.run_path(str(root / "examples" / "own_model.py"))["main"]
    corpus = write_corpus(tmp_path / "corpus.jsonl", paragraphs)
    main(corpus, tmp_path / "model", "joint", tiny_bert, learning_rate=1e-2, max_steps=60, cpu=True)
    assert len(paragraphs[0]) == 5
    assert capsys.readouterr().out.splitlines() == paragraphs[0]

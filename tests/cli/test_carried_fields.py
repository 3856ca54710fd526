"""What a file holds beside its sentences comes out in the right place."""

import json

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.host import Scores


class Alphabetical:
    def score_paragraphs(self, paragraphs):
        orders = [sorted(range(len(each)), key=each.sentences.__getitem__) for each in paragraphs]
        return [Scores(own_search=lambda _, order=order: order) for order in orders]


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: Orderer(Alphabetical()))

    def run(command, content, *flags):
        (tmp_path / "input").write_text(content)
        code, out, _ = cli(command, str(tmp_path / "input"), *flags)
        assert code == 0
        return out

    return run


def test_markdown_keeps_its_headings_and_code(run):
    out = run("order", "# Title\nBob ran. Ann won.\n\n```\nz = 1\n\n  a = 2\n```\n\n> Dan sat. Cy ate.\n")
    assert out == "# Title\nAnn won. Bob ran.\n\n```\nz = 1\n\n  a = 2\n```\n\n> Cy ate. Dan sat.\n"


def test_items_pair_each_sentence_with_its_columns(run, tmp_path):
    table = "doc,sentence,label\n1,Cy ate.,Cy\n1,Ann won.,Ann\n1,Bob ran.,Bob"
    run("evaluate", table, "--predictions", str(tmp_path / "out.jsonl"))
    for line in (run("order", table, "--json"), (tmp_path / "out.jsonl").read_text()):
        record = json.loads(line)
        assert record["label"] == ["Cy", "Ann", "Bob"]
        assert record["items"] == [{"text": text, "label": text.split()[0]} for text in record["sentences"]]


def test_evaluate_scores_against_the_answer_key(run):
    out = run("evaluate", "s1,s2,s3,key\nCy ate.,Ann won.,Bob ran.,BCA", "--json")
    assert json.loads(out)["tau"] == 1

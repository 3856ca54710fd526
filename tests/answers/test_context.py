"""A context's way from the user to the model."""

import json
import warnings

import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import InputError
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.orderer import ContextWarning

PAIR = ["Ana found a seed.", "She planted it."]
TITLED = "# Seeds\n\nAna found a seed. She planted it.\n\n# Trees\n\nIt grew tall. It bore fruit.\n"


class Listener:
    def __init__(self, host, reads_context):
        self.host, self.heard = host, []
        if reads_context:
            self.reads_context = True

    def score_paragraphs(self, paragraphs):
        self.heard += [one.context for one in paragraphs]
        return self.host.score_paragraphs(paragraphs)


@pytest.fixture
def reader(fakes, monkeypatch):
    orderer = Orderer(Listener(fakes.Host("crf"), True))
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    return orderer


CALLS = [
    lambda orderer: orderer.order(PAIR, context="Why?"),
    lambda orderer: orderer.order([*PAIR, PAIR[0]], context="Why?", drop_duplicates=True),
    lambda orderer: orderer.order({"sentences": PAIR, "context": "Why?"}),
    lambda orderer: orderer.order({"text": TITLED, "context": "Why?"}),
    lambda orderer: list(orderer.order_many([{"sentences": PAIR, "context": "No."}, TITLED], context="Why?")),
    lambda orderer: orderer.merge([PAIR[:1], PAIR[1:]], context="Why?"),
    lambda orderer: orderer.insert(PAIR, "It grew.", context="Why?"),
    lambda orderer: orderer.score("Ana found it. She hid it.\n\nIt grew tall. It fell.", context="Why?"),
    lambda orderer: orderer.pair_probabilities(PAIR, context="Why?"),
    lambda orderer: evaluate(orderer, [{"sentences": PAIR, "key": [1, 0], "context": "Why?"}]),
]


@pytest.mark.parametrize("call", CALLS)
def test_a_context_is_read_or_warned_of_once(fakes, reader, call):
    call(reader)
    assert set(reader.scorer.heard) == {"Why?"}
    deaf = Orderer(Listener(fakes.Host("crf"), False))
    with pytest.warns(ContextWarning) as caught:
        call(deaf), call(deaf)
    assert (len(caught), set(deaf.scorer.heard)) == (1, {None})


def test_a_heading_is_read_or_passed_over_in_silence(fakes, reader):
    reader.order(TITLED, context=" ")
    assert reader.scorer.heard == ["Seeds", "Trees"]
    with warnings.catch_warnings(action="error"):
        Orderer(fakes.Host("crf")).order(TITLED)
        Orderer(fakes.Host("crf")).order({"sentences": PAIR, "context": ["a list", "of passages"]})
    with pytest.raises(InputError, match="context is of type list"):
        reader.order(PAIR, context=["Why?"])


@pytest.mark.parametrize("command", ["order", "score", "evaluate"])
@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("a.txt", "\n".join(PAIR), "--context Why?"),
        ("a.md", TITLED, "--context Why?"),
        ("a.jsonl", json.dumps({"sentences": PAIR, "context": "Why?"}), ""),
        ("a.jsonl", json.dumps({"sentences": PAIR, "context": "No.", "q": "Why?"}), "--context-column q"),
        ("a.csv", "Context,s1,s2\nWhy?,{},{}".format(*PAIR), ""),
        ("a.csv", "q,text\nWhy?,{}\nWhy?,{}".format(*PAIR), "--group-by q --context-column Q"),
        ("a.csv", "q,text\nWhy?,{}\n,{}".format(*PAIR), "--group-by none --context-column q"),
    ],
)
def test_the_commands_pass_it_on(reader, cli, tmp_path, command, name, content, flags):
    (tmp_path / name).write_text(content)
    assert cli(command, tmp_path / name, *flags.split())[0] == 0
    assert set(reader.scorer.heard) == {"Why?"}


@pytest.mark.parametrize("command", ["order", "score", "evaluate"])
def test_a_command_warns_once(reader, cli, tmp_path, command):
    del reader.scorer.reads_context
    (file := tmp_path / "a.md").write_text(TITLED)
    assert cli(command, file, "--context", "Why?")[2].count("not trained with a context") == 1
    assert "context" not in cli(command, file)[2]


def test_a_column_that_cannot_be_the_context_is_refused():
    with pytest.raises(InputError, match=r"must name one field.*'title'"):
        next(read_paragraphs([{"sentences": PAIR, "title": "Seeds"}], context_column="query"))
    rows = [{"text": text, "q": text[:3]} for text in PAIR]
    with pytest.raises(InputError, match="differ in 'q'"):
        next(read_paragraphs(rows, group_by="none", context_column="q"))


def test_shuffle_keeps_it_with_the_questions(reader, cli, tmp_path):
    gold, questions, keys = (tmp_path / f"{name}.jsonl" for name in ("gold", "questions", "keys"))
    gold.write_text(json.dumps({"sentences": PAIR, "q": "Why?"}))
    assert cli("shuffle", gold, "--context-column", "q", "--output", questions, "--keys", keys)[0] == 0
    assert cli("order", questions)[0] == cli("evaluate", keys)[0] == 0
    assert reader.scorer.heard == ["Why?", "Why?"]


def test_an_exercise_keeps_its_own_question(reader, cli, tmp_path):
    (file := tmp_path / "a.txt").write_text("Item 1\nA. {}\nB. {}\n".format(*PAIR))
    assert cli("order", file, "--labels", "--context", "Why?")[1].startswith("Item 1: ")
    assert reader.scorer.heard == ["Why?"]


def test_the_onnx_form_declares_it(root):
    forms = [
        Orderer.from_pretrained(root / "tests" / "saved" / name, backend="onnx")
        for name in ("onnx-v1", "onnx-v2")
    ]
    assert [form.scorer.reads_context for form in forms] == [False, True]

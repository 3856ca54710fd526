"""Text as people hold it, through `Orderer` and the commands: columns, items, documents and exercises."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pairwise_plugins import InputError, OptionError, Orderer, split_sentences
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.evaluation.discrimination import shuffle_test
from pairwise_plugins.host import Scores


class Alphabetical:
    """Sure that sentences go in alphabetical order, and of nothing among those with one first letter."""

    def score_paragraphs(self, paragraphs):
        return [
            self._one(np.array([ord(text.strip("# ")[0]) for text in one.sentences])) for one in paragraphs
        ]

    def _one(self, keys):
        logits = -8.0 * np.sign(np.subtract.outer(keys, keys))
        scores = OrderScores(precedence=-np.logaddexp(0, -logits))
        return Scores(np.exp(scores.precedence), scores)


@pytest.fixture(autouse=True)
def orderer(tmp_path, monkeypatch):
    orderer = Orderer(Alphabetical())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    return orderer


@pytest.fixture
def run(cli):
    def run(command, name, content, *flags):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        code, out, err = cli(command, name, *flags)
        assert code == 0, err
        return out

    return run


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_sentences_are_split_across_wrapped_lines():
    assert split_sentences("\ufeffDr. Lee left.\r\nShe came\r\nback.") == ["Dr. Lee left.", "She came back."]


@pytest.mark.parametrize("dtype", [object, "string"])
def test_a_column_gets_a_result_for_each_row(orderer, dtype):
    column = pd.Series(["Go on. Be good.", None, "", np.nan, "Hi."], dtype=dtype)
    assert [one.text for one in orderer.order_many(column)] == ["Be good. Go on.", "", "", "", "Hi."]
    assert [one.score is None for one in orderer.score_many(column)] == [False, *[True] * 4]
    assert orderer.order(column[3]).sentences == []


def test_constraints_pass_over_empty_rows(orderer, run):
    found = orderer.order_many(["Go on. Be good.", None, ""], first=0, pins={1: 1})
    assert [one.indices for one in found] == [[0, 1], [], []]
    printed = run("order", "in.csv", "id,text\na,Go on. Be good.\nb,\n", "--first", "0", "--csv")
    assert [row["text"] for row in rows(printed)] == ["Go on. Be good.", ""]


@pytest.mark.parametrize("first", [7, "a"])
def test_a_data_frame_may_have_an_empty_row(orderer, first):
    frame = pd.read_csv(io.StringIO(f"id,text\n{first},Go on. Be good.\n,\n"))
    found = [(one.id, one.text) for one in orderer.order_many(frame)]
    assert found == [(first, "Be good. Go on."), (None, "")]


def test_a_group_leaves_out_its_rows_without_text(orderer):
    frame = pd.DataFrame({"event": "one", "text": ["Go on.", None, "Be good."], "url": list("gxb")})
    assert [item["url"] for item in orderer.order(frame).items] == ["b", "g"]
    for groups in (frame.groupby("event"), frame.groupby("event")["text"]):
        assert [(one.id, one.text) for one in orderer.order_many(groups)] == [("one", "Be good. Go on.")]


def test_to_dict_is_the_commands_record_in_strict_json(orderer, run):
    record = {"id": "a", "sentences": [{"text": "Go on.", "url": "g"}, {"text": "Be good.", "url": "b"}]}
    for command in ("order", "score"):
        printed = run(command, "in.jsonl", json.dumps(record), "--json")
        assert getattr(orderer, command)(record).to_dict() == json.loads(printed)
    odd = {"n": np.int64(3), "gap": np.nan, "none": pd.NA, "day": pd.Timestamp("2020-01-02")}
    found = json.loads(json.dumps(orderer.order({"text": "Hi.", **odd}).to_dict(), allow_nan=False))
    assert [found[name] for name in odd] == [3, None, None, "2020-01-02T00:00:00"]


def test_a_notebook_shows_markup_as_text(orderer):
    items = [{"text": "Go <b>on</b>.", "<i>": "<script>"}, {"text": "Be good."}]
    for result in (orderer.order(items), orderer.score(items), orderer.insert(items, "Do it.")):
        page = result._repr_html_()
        assert "Go &lt;b&gt;on" in page and not any(tag in page for tag in ("<b>", "<i>", "<script>"))


@pytest.mark.parametrize("command", ["order", "score"])
def test_csv_has_a_row_for_each_row_and_no_formula(run, command):
    table = "text,note\nGo on. Be good.,=1+1\n,@x\n,\nNaN,-5\nSit down. Eat up.,\t+cmd\n,\n"
    run(command, "in.csv", table, "--output", "out.csv")
    found = rows(Path("out.csv").read_text(encoding="utf-8"))
    assert [row["id"] for row in found] == list("123456")
    assert [row["note"] for row in found] == ["'=1+1", "'@x", "", "-5", "'+cmd", ""]
    if command == "order":
        assert [row["text"] for row in found] == ["Be good. Go on.", "", "", "", "Eat up. Sit down.", ""]


EXTRACTS = """event,source,position,text,url
one,x,10,All done.,u1
two,y,1,Sit down.,u2
one,y,1,Be good.,u3
,,,,
one,x,9,Go on.,u4
two,,,Eat up.,u5
"""


def test_each_source_keeps_its_order_and_each_row_its_url(orderer, run):
    found = rows(
        run("order", "in.csv", EXTRACTS, "--group-by", "event", "--source-column", "source", "--csv")
    )
    urls = [row["url"] for row in found]
    assert urls.index("u4") < urls.index("u1") and urls[3:] == ["u5", "u2"]
    assert {(row["text"], row["url"]) for row in found} == {
        (row["text"], row["url"]) for row in rows(EXTRACTS) if row["text"]
    }
    results = list(orderer.order_many(pd.read_csv("in.csv").groupby("event"), sources="source"))
    assert [one.id for one in results] == ["one", "two"]
    assert [item["url"] for one in results for item in one.items] == urls


@pytest.mark.parametrize("constraint", [{"first": 0}, {"pins": {0: 0}}])
def test_a_contradiction_with_the_sources_names_them(orderer, constraint):
    items = [{"text": "Go on.", "source": "x", "position": 2}, {"text": "Sit.", "source": "x", "position": 1}]
    with pytest.raises(InputError, match="the order of the sources"):
        orderer.order(items, sources="source", **constraint)


PAGE = "---\na: b\n---\nTitle\n===\n\n{}\n\n```\nGo on. Be good.\n```\n\n- Top\n  - {}"


@pytest.mark.parametrize(("encoding", "ending"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_document_keeps_its_other_bytes(run, encoding, ending):
    def page(*texts):
        return PAGE.format(*texts).replace("\n", ending).encode(encoding)

    run(
        "order",
        "in.md",
        page("Go on. Be *é*.", "Sit down. Eat up."),
        "--unit",
        "sentence",
        "--output",
        "out.md",
    )
    assert Path("out.md").read_bytes() == page("Be *é*. Go on.", "Eat up. Sit down.")
    found = rows(run("order", "in.md", page("Go on. Be good.", "Sit."), "--unit", "sentence", "--csv"))
    assert [(row["id"], row["text"]) for row in found] == [("line 7", "Be good. Go on.")]


@pytest.mark.parametrize(
    "front",
    [
        "---\nDate Created: Sit down. Eat up.\n\ntags: x\n---",
        '---\n"og:title": Sit down. Eat up.\n\ntags: x\n---',
        "---\n\n# A note\n\ntitle: Sit down. Eat up.\n\ntags: x\n---",
        "---\t\ntitle: Sit down. Eat up.\n\ntags: x\n---\t",
        '+++\n[params]\ntitle = "Sit down."\nabout = "Eat up."\n+++',
        '+++\ntitle   = "Sit down."\nabout   = "Eat up."\n+++',
    ],
)
def test_front_matter_stays_whatever_its_first_line(orderer, run, front):
    text, expected = f"{front}\n\nGo on.\nBe good.\n", f"{front}\n\nBe good.\nGo on.\n"
    for flags in ([], ["--unit", "sentence"], ["--unit", "line"]):
        assert run("order", "in.md", text, *flags) == expected
    assert orderer.order(text).text == expected


@pytest.mark.parametrize(
    "block", ["## Aside", "Aside\n-----", "| A | B |\n|---|---|\n| 1 | 2 |", "> Aside.", "- All\n  - Aside"]
)
def test_markdown_is_known_by_any_of_its_blocks(orderer, run, block):
    text, expected = (f"{one}\r\n\r\n{block}" for one in ("Sit down. Go on.", "Go on. Sit down."))
    assert orderer.order(text).text == expected == run("order", "in.txt", text, "--unit", "sentence")


def test_an_insertion_keeps_the_rest_of_the_text(orderer, run):
    form = "# Title\n\n{}\n\n```\ncode\n```\n"
    found = orderer.insert(form.format("Be good. Go on."), "Eat up.")
    assert found.text == found.to_dict()["text"] == form.format("Be good. Eat up. Go on.")
    assert run("order", "in.md", form.format("Be good. Go on."), "--insert", "Eat up.") == found.text


STORIES = "Go on. Be good. Get up.\n\nSit down. Eat up."


def test_paragraphs_are_ordered_alone_and_their_probabilities_multiply(orderer):
    result = orderer.order(STORIES, top_k=200)
    first, second = (orderer.order(one, confidence=True) for one in STORIES.split("\n\n"))
    assert result.text == f"{first.text}\n\n{second.text}"
    assert [group.indices for group in result.groups] == [first.indices, second.indices]
    assert result.probability == pytest.approx(first.probability * second.probability)
    chances = [one.probability for one in result.alternatives]
    assert (len(chances), sum(chances)) == (12, pytest.approx(1)) and chances == sorted(chances, reverse=True)
    assert [one.probability for one in orderer.order(STORIES, top_k=4).alternatives] == chances[:4]
    assert result.pair_probabilities[0, 4] == 1 and result.pair_probabilities[4, 3] > 0.99


def test_constraints_and_abstention_apply_within_paragraphs(orderer):
    assert orderer.order(STORIES, first=2, pins={3: 3}).indices == [2, 1, 0, 3, 4]
    for constraint in ({"first": 3}, {"pins": {0: 4}}, {"before": [(4, 1)]}):
        with pytest.raises(InputError, match="bounds of its paragraph"):
            orderer.order(STORIES, **constraint)
    result = orderer.order(STORIES, min_confidence=0.9)
    assert (result.indices, result.abstained, result.declined.indices[0]) == ([0, 1, 2, 4, 3], True, 1)


def test_the_model_gets_the_heading_as_context(orderer, monkeypatch):
    seen, score = [], orderer.scorer.score_paragraphs
    monkeypatch.setattr(orderer.scorer, "score_paragraphs", lambda batch: seen.extend(batch) or score(batch))
    monkeypatch.setattr(orderer.scorer, "reads_context", True, raising=False)
    orderer.order("# Day\n\nGo on. Be good.\n\n# Night\n\nSit down. Eat up.")
    assert [paragraph.context for paragraph in seen] == ["Day", "Night"]


def test_a_text_with_one_order_has_no_probability(orderer, run):
    text = "# Day\n\nGo on.\n\n# Night\n\nBe good."
    result = orderer.order(text, confidence=True)
    assert (result.text, result.has_one_order, result.probability) == (text, True, None)
    printed = run("order", "in.md", text, "--confidence")
    assert "only one order is possible" in printed and "%" not in printed


def test_a_move_is_advised_within_a_section_only(orderer, run):
    first, second = "All done. Sit down. Be good.", "Eat up. Go on."
    rating = orderer.score(f"{first}\n\n{second}")
    assert (rating.most_out_of_place, rating.better_position, rating.better_paragraph) == (1, 4, "2")
    printed = run("score", "in.txt", f"{first}\n\n{second}")
    assert "sentence 2 fits better as number 3 of paragraph 2" in printed
    rating = orderer.score(f"# One\n\n{first}\n\n# Two\n\n{second}")
    assert rating.better_position < 3 and rating.better_paragraph is None


def test_a_document_in_a_file_is_still_one_with_confidence(run):
    printed = run("order", "in.md", "# Day\n\nGo on. Be good.\n", "--confidence", "--output", "out.md")
    assert (
        Path("out.md").read_text() == "# Day\n\nBe good. Go on.\n" and "probability of this order" in printed
    )


def test_evaluation_does_not_see_the_paragraphs_of_a_cell():
    [gold] = load_corpus([{"id": "a", "text": STORIES}], split="test")
    assert len(gold) == 5 and gold.document is None


def test_merging_and_the_shuffle_test_are_python_calls(orderer, run):
    parts = [["Go on.", "Be good."], ["All done.", "Sit down."]]
    text = "\n\n".join(map("\n".join, parts))
    assert (
        orderer.merge(parts).indices
        == json.loads(run("order", "in.txt", text, "--merge", "--json"))["indices"]
    )
    assert shuffle_test(orderer, parts) == json.loads(
        run("score", "in.txt", text, "--against-shuffles", "--json")
    )


def test_sections_move_with_their_subsections(orderer):
    text = "# Top\n\n## Go\n\n### All\n\nOne.\n\n## Be\n\nTwo."
    assert orderer.order(text, unit="section").text == "# Top\n\n## Be\n\nTwo.\n\n## Go\n\n### All\n\nOne."
    with pytest.raises(OptionError, match="paragraph"):
        orderer.order(["Go.", "Be."], unit="para")
    with pytest.raises(InputError, match="row 1"):
        list(orderer.order_many(["Go on.", 3]))


@pytest.mark.parametrize(
    ("sheet", "answers"),
    [
        ("A. Go on.\nB. Be good.\nC. Sit down.", "BAC"),
        ("\ufeff(1) Go on.\r\n(2) Be good.\r\n(3) Sit down.", "2 1 3"),
        ("Item 7\nP: Go on.\nQ: Be good.\nR: Sit.\n(a) PQR\n(b) QPR\n(c) RPQ\n(d) PRQ", "Item 7: QPR"),
        ("Item 1\n\nA. Go on.\n\nB. Be good.\n\nItem 2\n\nA. Eat up.\n\nB. Sit.", "Item 1: BA\nItem 2: AB"),
        ("A. Go on.\nB. Be good.\n\nA. Eat up.\nB. Sit down.", "BA\nAB"),
        ("A. Go on.\nB. Be good.\nA. Eat up.\nB. Sit down.", "BA\nAB"),
        ("Item 1\nA. Go on.\nB. Be good.\nItem 2\nA. Eat up.\nB. Sit down.", "Item 1: BA\nItem 2: AB"),
        ("1. Sort.\n(A) Go on.\n(B) Be good.\n(C) Sit.", "1. Sort. BAC"),
        ("(A) Go on.\n(B) Be good.\n(C) Sit.\n(a) ABC  (b) BAC\n(c) CAB  (d) CBA", "BAC"),
        (
            "1. Sort.\nP: Go.\nQ: Be.\nR: Sit.\n(a) PQR (b) QPR\n2. Sort.\nP: Sit.\nQ: Be.\nR: Go.",
            "1. Sort. QPR\n2. Sort. QRP",
        ),
        ("(A) Go on.\nB) Be good.\n(C) Sit down.", "BAC"),
        ("(A) Go on.\n(B) Be good.\n(c) Sit down.", "BAc"),
    ],
)
def test_an_exercise_is_answered_by_its_labels(run, sheet, answers):
    assert run("order", "in.txt", sheet, "--labels") == answers + "\n"


def test_constraints_count_in_the_whole_exercise(run):
    sheet = "Item 1\n\nA. Go on.\n\nB. Be good.\n\nC. Sit down.\n\nWhich order is right?"
    assert run("order", "in.txt", sheet, "--labels", "--first", "2") == "Item 1: CBA\n"


def test_labels_may_share_a_line_under_a_question(run):
    sheet = "1. Arrange these.\nA. Go on. B. Be good. C. Sit down."
    assert run("order", "in.txt", sheet, "--labels", "--format", "text") == "1. Arrange these. BAC\n"


def test_reports_use_labels_and_words(run):
    sheet = "Item 1\nA. Go on.\nIt is late.\nB. Be good.\nC. Get up."
    printed = run("order", "in.txt", sheet, "--labels", "--top-k", "2", "--report", "page.html")
    for view in (printed, Path("page.html").read_text()):
        assert "A. Go on. It is late." in view
        assert "BCA: swap A and C" in view or "BAC: swap C and A" in view


def test_below_the_threshold_the_input_order_is_kept(orderer, run):
    sentences = ["Go on.", "Get up.", "Be good."]
    sure, unsure = (orderer.order(sentences, min_confidence=least) for least in (0.4, 0.6))
    assert (sure.abstained, sure.indices[0], sure.declined) == (False, 2, None)
    assert (unsure.abstained, unsure.indices, unsure.declined.indices) == (True, [0, 1, 2], sure.indices)
    assert unsure.declined.probability == pytest.approx(0.5, abs=0.01) and unsure.probability < 0.01
    printed = run("order", "in.txt", "\n".join(sentences), "--min-confidence", "0.6", "--json")
    assert json.loads(printed) == unsure.to_dict() | {"id": "1"}


def test_pins_hold_even_when_abstaining(orderer, run):
    sentences = ["Go on.", "Get up.", "Be good."]
    assert orderer.order(sentences, pins={2: 1}, min_confidence=0.9).indices == [0, 2, 1]
    assert json.loads(run("order", "in.txt", "\n".join(sentences), "--pin", "0:1", "--json"))["indices"] == [
        2,
        0,
        1,
    ]


def test_score_gives_the_probability_of_its_move(orderer, run):
    sentences = ["Sit <down>.", "Be good.", "Eat up.", "Go on."]
    assert orderer.score(sentences).move_probability > 0.99
    advice = "sentence 1 fits better as number 4 (probability >99%)"
    assert advice in run("score", "in.txt", "\n".join(sentences), "--report", "page.html")
    page = Path("page.html").read_text()
    assert advice.replace(">", "&gt;") in page and "Sit &lt;down&gt;." in page

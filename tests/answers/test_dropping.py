"""What does not belong: naming it, dropping it, and calibrating its probability."""

import csv
import io
import itertools
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.answers.rating import _only_concerns
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation.strangers import Trial, detection, fit_unrelated, trials
from pairwise_plugins.orderer import NoSubjectWarning
from pairwise_plugins.text.duplicates import near_duplicates
from pairwise_plugins.text.paragraph import Paragraph

STORY = ["Ana found a seed.", "She planted it.", "A shoot came up.", "It became a tree."]
STRANGER = "The zebra sold its shares."


class Judge:
    """Any host's scores, with a high probability of not belonging for each sentence about a zebra."""

    def __init__(self, host, high=0.9):
        self.host, self.high, self.read = host, high, []

    def score_paragraphs(self, paragraphs):
        self.read += [set(one.sentences) for one in paragraphs]
        chances = (
            [self.high if "zebra" in text.lower() else 0.02 for text in one.sentences] for one in paragraphs
        )
        scores = self.host.score_paragraphs(paragraphs)
        return [replace(one, unrelated=np.array(own)) for one, own in zip(scores, chances, strict=True)]


@pytest.fixture
def orderer(fakes):
    return Orderer(Judge(fakes.Host("crf")))


def test_the_rest_is_ordered_as_if_the_dropped_had_never_been_there(host):
    orderer, rng = Orderer(Judge(host)), random.Random(0)
    alone = orderer.order(STORY, top_k=3)
    for _ in range(5):
        given = rng.sample([*STORY, STRANGER, STRANGER.upper(), "She planted it"], 7)
        found = orderer.order(given, top_k=3, drop_unrelated=True, drop_duplicates=True)
        assert found.sentences == alone.sentences == [given[index] for index in found.indices]
        assert found.probability == pytest.approx(alone.probability)
        assert found.sentence_confidence == pytest.approx(alone.sentence_confidence)
        assert [[given[at] for at in one.indices] for one in found.alternatives] == [
            one.sentences for one in alone.alternatives
        ]
        assert sorted(found.indices + found.dropped) == list(range(7))
        assert sorted(drop.reason for drop in found.drops) == ["duplicate", "unrelated", "unrelated"]
        assert all(drop.duplicate_of in (None, *found.indices) for drop in found.drops)
        assert orderer.scorer.read[-1] == set(alone.sentences)


def test_nothing_is_dropped_unless_that_was_asked_for(orderer):
    given = [*STORY, STRANGER, STORY[0]]
    found = orderer.order(given)
    assert (len(found.indices), found.dropped, "dropped" in found.to_dict()) == (6, [], False)
    assert orderer.order(given, drop_unrelated=True).dropped == [4]
    assert orderer.order(given, drop_duplicates=True).dropped == [5]
    assert orderer.order(STORY, drop_duplicates=True).to_dict()["dropped"] == []


def test_an_answer_that_is_ordered_again_does_not_repeat_its_drops(orderer):
    again = orderer.order(orderer.order([*STORY, STRANGER], drop_unrelated=True).to_dict()).to_dict()
    assert "dropped" not in again and again["input_dropped"] == [4]
    assert orderer.order({"sentences": STORY, "dropped": "mine"}).to_dict()["dropped"] == "mine"


def test_a_model_without_the_head_says_so_but_finds_duplicates(host):
    with pytest.raises(OptionError, match="has not learnt to find unrelated"):
        Orderer(host).order(STORY, drop_unrelated=True)
    assert Orderer(host).order([*STORY, STORY[1]], drop_duplicates=True).dropped == [4]
    assert Orderer(host).score(STORY).unrelated_probabilities is None


def test_the_item_that_is_kept_does_not_depend_on_the_input_order(orderer):
    items = [{"text": STORY[0], "url": "a"}, {"text": STORY[0], "url": "b"}, {"text": STORY[1], "url": "c"}]
    items.append({"text": STORY[1].lower(), "url": "d"})
    found = [orderer.order(list(one), drop_duplicates=True).items for one in itertools.permutations(items)]
    assert len(found[0]) == 2 and all(one == found[0] for one in found)


@pytest.mark.parametrize(
    ("one", "other", "are_duplicates"),
    [
        ("The bridge opened on Monday.", "the bridge  opened on Monday", True),
        ("The bridge opened on Monday.", "The bridge was opened on Monday.", True),
        ("The bridge didn't open.", "The bridge did not open!", True),
        ("Die Brücke ist offen.", "die Brücke ist offen", True),
        ("The bridge is open to all cars.", "The bridge is not open to all cars.", False),
        ("The bridge is open to all cars.", "The bridge isn't open to all cars.", False),
        ("The dogs are allowed in the park.", "No, the dogs are never allowed in the park.", False),
        (
            "Die Brücke ist seit heute für Autos offen.",
            "Die Brücke ist seit heute nicht für Autos offen.",
            False,
        ),
        ("The storm closed 12 of the roads.", "The storm closed 21 of the roads.", False),
        ("The storm closed twenty of the roads.", "The storm closed twenty two of the roads.", False),
        ("The low was 5 degrees.", "The low was -5 degrees.", False),
        ("The dose is 1.5 mg.", "The dose is 15 mg.", False),
        ("The ticket costs $5.", "The ticket costs €5.", False),
        ("The price of the oil rose on Monday.", "The price of the oil fell on Monday.", False),
        ("Then Tom called Ana.", "Then Ana called Tom.", False),
        ("It rained.", "It rained and the match was called off.", False),
        ("...", "!!!", False),
    ],
)
def test_what_counts_as_a_duplicate(one, other, are_duplicates):
    assert len(near_duplicates([one, other])) == len(near_duplicates([other, one])) == are_duplicates


def test_the_fuller_of_two_duplicates_is_kept():
    texts = ["The bridge opened on Monday.", "The new bridge opened on Monday."]
    assert (near_duplicates(texts), near_duplicates(texts[::-1])) == ({0: 1}, {1: 0})


def test_constraints_count_in_the_input_and_keep_what_they_name(orderer):
    given, both = [STRANGER, *STORY, STORY[0]], {"drop_unrelated": True, "drop_duplicates": True}
    found = orderer.order(given, first=5, pins={2: 1}, before=[(4, 3)], **both)
    assert (found.indices, found.dropped) == ([5, 2, 4, 3], [0, 1])
    assert orderer.order(given, last=0, **both).indices[-1] == 0
    # The order of a source holds across the sentence that it lost.
    through = [*STORY[:2], STRANGER, *STORY[2:]]
    assert orderer.order(through, sources=list("aaaaa"), **both).indices == [0, 1, 3, 4]
    with pytest.raises(InputError, match="too few sentences are left for the pins"):
        orderer.order(given, pins={2: 5}, **both)


def test_abstaining_keeps_the_input_order_of_the_rest(orderer):
    found = orderer.order([STRANGER, *STORY], drop_unrelated=True, min_confidence=1)
    assert (found.abstained, found.indices, sorted(found.declined.indices)) == (
        True,
        [1, 2, 3, 4],
        [1, 2, 3, 4],
    )


def test_a_text_without_a_subject_loses_nothing(orderer):
    given = ["A zebra ran.", "No zebra swam.", "One zebra slept.", "It rained."]
    with pytest.warns(NoSubjectWarning):
        assert orderer.order(given, drop_unrelated=True).dropped == []
    rating = orderer.score(given)
    assert rating.unrelated == [] and "share no subject" in rating.advice


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("Z One is here. Two is here. Six is here.\n", None, "One is here. Two is here. Six is here.\n"),
        ("# T\n\nOne is here. Z Two is here.\n\nSix is here. Ten is here. Z", None, None),
        (
            "# T\r\n\r\n1. One.\r\n2. Z\r\n   - note\r\n3. Two.\r\n\r\n# U\r\n",
            None,
            "# T\r\n\r\n1. One.\r\n2. Two.\r\n\r\n# U\r\n",
        ),
        ("> One is here.\n> Z\n> Two is here.\n", "line", "> One is here.\n> Two is here.\n"),
        ("Z\n\nOne is here.\n\nTwo is here.\n", "paragraph", "One is here.\n\nTwo is here.\n"),
    ],
)
def test_a_document_loses_only_the_unit_and_its_space(orderer, text, unit, expected):
    found = orderer.order(text.replace("Z", STRANGER), unit=unit, drop_unrelated=True, min_confidence=1)
    assert found.text == (expected or text.replace(" Z", ""))
    assert [STRANGER in drop.sentence for drop in found.drops] == [True] * text.count("Z")
    assert np.isnan(found.pair_probabilities.diagonal()).nonzero()[0].tolist() == found.dropped
    assert [found.given.sentences[index] for index in found.indices] == found.sentences


def test_fixed_text_between_units_outlives_them():
    from pairwise_plugins.text.document import Document, Group, Span

    source = "A\n\n```\nx\n```\n\nB\n\nC\n"
    spans = tuple(Span(source.index(name), source.index(name) + 1, name) for name in "ABC")
    document = Document(source, (Group(spans, "paragraph"),))
    assert document.write([2, 1]) == "```\nx\n```\n\nC\n\nB\n"
    assert document.write([0]) == "A\n\n```\nx\n```\n"


def test_score_names_the_stranger_and_advises_no_place_for_it(fakes):
    calibration = Calibration((2, 2), (1, 1), unrelated=(1, float(np.log(3))))
    for at in range(5):
        given = [*STORY[:at], STRANGER, *STORY[at:]]
        assert Orderer(Judge(fakes.Host("crf", 4), high=0.4)).score(given).unrelated == []
        rating = Orderer(Judge(fakes.Host("crf", 4), high=0.4), calibration=calibration).score(given)
        assert rating.unrelated == rating.to_dict()["unrelated"] == [at] and rating.unrelated_calibrated
        assert rating.unrelated_probabilities[at] == pytest.approx(2 / 3)
        assert rating.advice.startswith(f"sentence {at + 1} does not belong (probability 67%)")
        assert rating.better_position is None or rating.most_out_of_place != at
        assert "67%" in rating._repr_html_()


def test_moves_that_concern_only_unrelated_sentences():
    for unrelated in ([], [0], [2], [1, 2], [0, 4]):
        for index, position in itertools.product(range(5), repeat=2):
            order = [at for at in range(5) if at != index]
            order.insert(position, index)
            rest = [at for at in order if at not in unrelated]
            assert _only_concerns(unrelated, 5)[index, position] == (rest == sorted(rest))


def test_the_fit_recovers_a_known_distortion():
    rng, found = np.random.default_rng(0), []
    # Unit normals 3 apart have log-odds of 3x - 4.5, and one of these 9 sentences is a stranger.
    for _ in range(3000):
        logits = rng.normal(size=9) + 3 * (np.arange(9) == 8)
        found.append(Trial(*np.split(1 / (1 + np.exp(-logits)), [4])))
    assert fit_unrelated(found) == pytest.approx((3, -4.5 - np.log(8)), rel=0.05)
    assert fit_unrelated([]) is None


def test_trials_add_a_sentence_of_another_document(orderer, fakes):
    corpus = [Paragraph(tuple(STORY)), Paragraph((STRANGER, "A zebra ran."))]
    clean = [np.full(4, 0.1), np.full(2, 0.2)]
    found = trials(orderer, corpus, clean)
    assert [trial.clean.tolist() for trial in found] == [[0.1] * 4, [0.2] * 2]
    assert [trial.mixed.tolist() for trial in found] == [[0.02] * 4 + [0.9], [0.9, 0.9, 0.02]]
    assert detection(found, None) == {"flagged": 0.5, "false_alarms": 0}
    assert [len(trial.mixed) for trial in trials(orderer, corpus, [None, clean[1]])] == [3]
    assert trials(Orderer(fakes.Host("crf")), corpus, clean) == []


def test_every_output_form_says_what_was_dropped(orderer, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    given, file, page = [*STORY, STRANGER, STORY[0]], tmp_path / "a.txt", tmp_path / "a.html"
    file.write_text("\n".join(given))
    command = ("order", file, "--drop-unrelated", "--drop-duplicates")
    code, out, err = cli(*command, "--report", page)
    assert (code, sorted(out.splitlines())) == (0, sorted(STORY))
    views = [err, page.read_text(), cli(*command, "--confidence")[1], cli(*command, "--labels")[2]]
    (document := tmp_path / "a.md").write_text("# Seeds\n\n" + " ".join(given))
    files = ("--output", tmp_path / "b.md", "--report", tmp_path / "b.html")
    views.append(cli("order", document, *command[2:], "--confidence", *files)[2])
    views.append(orderer.order(given, drop_unrelated=True, drop_duplicates=True)._repr_html_())
    for view in views:
        assert "unrelated (probability 90%)" in view and "duplicate of " in view and STRANGER in view
    assert json.loads(cli(*command, "--json")[1])["dropped"] == [4, 5]
    assert next(csv.DictReader(io.StringIO(cli(*command, "--csv")[1])))["dropped"] == "[4, 5]"
    assert cli(*command, "--insert", "Hi.")[0] == 2

    assert (
        "5 does not belong (uncalibrated probability 90%)"
        in cli("score", file, "--report", page, "--overwrite")[1]
    )
    assert "Does not belong (probability 90%)" in page.read_text()
    assert next(csv.DictReader(io.StringIO(cli("score", file, "--csv")[1])))["unrelated"] == "[4]"

    table = tmp_path / "a.csv"
    table.write_text("text,url\n" + "".join(f"{text},u{at}\n" for at, text in enumerate(given)))
    rows = list(
        csv.DictReader(io.StringIO(cli("order", table, *command[2:], "--group-by", "none", "--csv")[1]))
    )
    assert [(row["url"], row["new_index"], row["dropped"]) for row in rows[4:]] == [
        ("u4", "", "unrelated (probability 90%)"),
        ("u5", "", "duplicate of 0"),
    ]

"""A multiple-choice exercise, against the enumeration of all orders."""

import csv
import io
import itertools
import json
import random

import pytest

from pairwise_plugins import InputError, OptionError, Orderer
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.host import Scores

TEXTS = ["Ida dug a bed.", "She sowed beans.", "They came up in May.", "We ate them all."]
LINES = [f"{label}. {text}" for label, text in zip("PQRS", TEXTS, strict=True)]


def spelt(order):
    return "".join("PQRS"[index] for index in order)


def sheet(orders, lines=LINES):
    choices = (f"({label}) {spelt(order)}" for label, order in zip("abcdef", orders, strict=False))
    return "\n".join([*lines, " ".join(choices)])


def some_orders(rng):
    return rng.sample(list(itertools.permutations(range(4))), rng.randint(2, 6))


@pytest.mark.parametrize("seed", range(8))
def test_the_answer_is_the_most_probable_choice_that_meets_the_constraints(host, fakes, seed):
    rng = random.Random(seed)
    orders = some_orders(rng)
    given, allowed = fakes.constraints(rng, 4) if seed % 2 else ({}, lambda order: True)
    orders = list(dict.fromkeys([*orders[:5], next(filter(allowed, itertools.permutations(range(4))))]))
    expected = host.distribution(TEXTS, lambda order: order in orders and allowed(order), temperature=2)
    ranked = sorted(expected, key=expected.get, reverse=True)
    orderer = Orderer(host, calibration=Calibration((4, 4), (2.0, 2.0), []))

    plain = orderer.order(sheet(orders), **given)
    assert [(one.label, one.label_order, one.indices) for one in plain.choices] == [
        (label, spelt(order), list(order)) for label, order in zip("abcdef", orders, strict=False)
    ]
    assert [one.probability for one in plain.choices] == pytest.approx(
        [expected.get(one, 0) for one in orders]
    )
    assert plain.choice == plain.choices[orders.index(ranked[0])]
    assert plain.indices == list(ranked[0])
    assert plain.labels == list(spelt(ranked[0]))
    assert plain.text == sheet(orders, [LINES[index] for index in ranked[0]])
    assert plain.probability is None

    rated = orderer.order(sheet(orders), top_k=3, **given)
    assert [tuple(one.indices) for one in rated.alternatives] == ranked[:3]
    assert [one.probability for one in rated.alternatives] == pytest.approx(
        list(map(expected.get, ranked[:3]))
    )
    assert rated.sentence_confidence == pytest.approx(
        [sum(expected[order] for order in ranked if order[at] == ranked[0][at]) for at in range(4)]
    )


@pytest.mark.parametrize("orders", [[(0, 1, 2, 3), (1, 0, 2, 3)], [(1, 0, 2, 3), (0, 1, 3, 2)]])
def test_abstaining_keeps_the_input_and_chooses_nothing(host, orders):
    expected = host.distribution(TEXTS, orders.__contains__)
    best = max(expected, key=expected.get)
    result = Orderer(host).order(sheet(orders), min_confidence=expected[best] + 1e-6)
    assert (result.abstained, result.choice, result.text) == (True, None, sheet(orders))
    assert result.declined.indices == list(best)
    assert result.probability == pytest.approx(expected.get((0, 1, 2, 3), 0))
    assert result.to_dict()["choice"] is None
    assert len(result.to_dict()["choices"]) == 2
    assert Orderer(host).order(sheet(orders), min_confidence=expected[best] - 1e-6).choice.indices == list(
        best
    )


def test_a_repeated_choice_counts_once(host):
    orders = [(1, 0, 2, 3), (3, 2, 1, 0), (1, 0, 2, 3)]
    expected = host.distribution(TEXTS, orders.__contains__)
    found = [one.probability for one in Orderer(host).order(sheet(orders)).choices]
    assert found == pytest.approx([expected[orders[0]], expected[orders[1]], 0])


def test_constraints_that_no_choice_meets_are_refused_before_the_model_runs(host):
    with pytest.raises(InputError, match=r"none of the exercise's choices \(QPRS, SRQP\)"):
        Orderer(host).order(sheet([(1, 0, 2, 3), (3, 2, 1, 0)]), first=0)
    assert host.calls == 0


def test_a_model_without_scores_cannot_choose(fakes):
    host = fakes.Host("crf")
    host.one = lambda texts: Scores(own_search=lambda decoder: list(range(len(texts))))
    with pytest.raises(OptionError, match="cannot weigh choices"):
        Orderer(host).order(sheet([(1, 0, 2, 3), (3, 2, 1, 0)]))


def test_only_an_exercise_with_choices_has_their_fields(host):
    result = Orderer(host).order("\n".join(LINES))
    assert (result.choices, result.choice) == ([], None)
    assert not {"choices", "choice", "exercises"} & set(result.to_dict())


def test_a_sheet_answers_each_exercise_as_if_it_stood_alone(host):
    texts = [f"Question {seed}\n{sheet(some_orders(random.Random(seed)))}" for seed in range(3)]
    alone = list(Orderer(host).order_many(texts))
    whole = Orderer(host).order("\n\n".join(texts))
    assert whole.text == "\n\n".join(one.text for one in alone)
    assert [(one["question"], one["choices"], one["choice"]) for one in whole.to_dict()["exercises"]] == [
        (f"Question {at}", one.to_dict()["choices"], one.to_dict()["choice"]) for at, one in enumerate(alone)
    ]


def test_every_view_shows_each_choices_probability(fakes, cli, tmp_path, monkeypatch):
    orderer, orders = Orderer(fakes.Host("crf", scale=0.2)), [(1, 0, 2, 3), (3, 2, 1, 0), (0, 2, 1, 3)]
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    (file := tmp_path / "sheet.txt").write_text(sheet(orders))
    result = orderer.order(sheet(orders))

    _, answer, beside = cli("order", file, "--labels")
    chosen = f"({result.choice.label}) {result.choice.label_order}"
    assert answer == result.choice.label_order + "\n"
    assert f"chose {chosen} from" in beside
    moves = cli("order", file, "--confidence", "--report", tmp_path / "report.html")[1]
    for view in (beside, moves, (tmp_path / "report.html").read_text(), result._repr_html_()):
        for choice in result.choices:
            assert f"({choice.label}) {choice.label_order}" in view
            assert f"{choice.probability:.0%}" in view
    assert json.loads(cli("order", file, "--json")[1]) == result.to_dict() | {"id": "1"}
    [row] = csv.DictReader(io.StringIO(cli("order", file, "--csv")[1]))
    assert (row["choice"], json.loads(row["choices"])) == (chosen, result.to_dict()["choices"])

    (listed := tmp_path / "sheet.jsonl").write_text(json.dumps({"sentences": sheet(orders).split("\n")}))
    assert cli("order", listed, "--labels")[1] == answer

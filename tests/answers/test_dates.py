"""Following dates. The fake hosts' scores are arbitrary, so only the dates can give these orders."""

import itertools
import json
import random
import subprocess
import sys
import warnings

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.answers.dates import pairs_mended
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation import evaluate, evaluate_rows
from pairwise_plugins.orderer import DateWarning

WORDS = ["Rain fell.", "We left.", "Birds sang.", "It cleared.", "Ana came."]


def dated(stamps):
    return [f"{stamp} {words}" for stamp, words in zip(stamps.split("|"), WORDS, strict=False)]


DAYS = dated("2024-01-08:|2024-02-09:|2024-03-06:|2024-03-19:|2024-04-17:")


@pytest.fixture
def orderer(fakes):
    return Orderer(fakes.Host("crf", 3))


@pytest.mark.parametrize(
    ("stamps", "assumes"),
    [
        ("Monday 8 January 2024:|Fri, 9 Feb 2024:|March 6th, 2024 -|19th of March 2024:|17-Apr-2024", None),
        ("3/4/24, 18:01 - Kim:|3/4/24, 18:03 - Lou:|3/4/24, 18:12 - Kim:", None),
        ("[9:05 AM, 3/4/2024]|[12:30 PM, 3/4/2024]|[1:15\u202fPM, 3/4/2024]", None),
        ("02/01/2024|13/01/2024|01/02/2024", None),
        ("01/02/2024|01/13/2024|02/01/2024", None),
        ("2.1.2024|05.01.24|1.2.2024", None),
        ("2024-01-02|2024/01/03|2024.02.01|2024-03:", None),
        ("1066:|(1492)|**1789**:|1914 -|In 1969,", None),
        ("3. 1 May|1. 2 May|2. 3 May", None),
        ("1 May|2 May|3 May", None),
        ("- Feb 29|- Mar 3 10:00:01|- Mar 3 10:00:02|- 4 March 2024", None),
        ("10:00:01.2|10:00:01,35|10:00:02", None),
        ("06:00|07:00|22:00", None),
        ("9:00-10:30|10:30-11:00|14:15-15:00", None),
        ("9 am|12 p.m.|1:30pm", None),
        ("0:00|1:23|22:10", None),
        ("18:12|18:15|18:31", None),
        ("2024-03-05T12:00:00+09:00|2024-03-05T04:00Z|2024-03-04 23:30 EST|2024-03-05 01:00:00-04:00", None),
        ("2024-03-05 11:00 UTC+2|2024-03-05 10:30 CET|2024-03-05 10:00 GMT", None),
        ("23:50|23:58|00:05|01:30", "midnight"),
        ("11:30 pm|12:10 am", "midnight"),
        ("9:00|11:00|12:30|2:00|4:00", "12 o'clock"),
        ("9:00|12:00|4:00", "12 o'clock"),
        ("5:00|9:00|12:00", "24-hour clock"),
        ("20 December:|31 December:|2 January:", "New Year"),
        ("28 December 2023:|2 January:", "New Year"),
    ],
)
def test_the_order_follows_the_stamps(orderer, stamps, assumes):
    truth = dated(stamps)
    for given in (truth, truth[::-1], truth[1:] + truth[:1]):
        with warnings.catch_warnings(record=True, action="always") as caught:
            found = orderer.order(given)
        assert (found.sentences, found.by_date) == (truth, True)
        assert [assumes in str(one.message) for one in caught] == ([True] if assumes else [])


@pytest.mark.parametrize(
    "stamps",
    [
        "1.|2.|3.",
        "12 eggs|3 cups|1 may",
        "2000 people came.|1500 people left.|1999 stayed.",
        "In 2000 cases,|In 1500 cases,",
        "1200 - 1500 men.|1600 - 1900 men.",
        "1/2 cup|1/4 cup|3/4 cup",
        "1.2.10|1.10.12|2.10.11",
        "10.11.12|10.12.11",
        "2024.1.2|2024.3.1",
        "3:16|3:17|3:18",
        "3:16|4:21|12:14",
        "18:12|18:13|18:14",
        "45:10|46:00",
        "May 45|May 46",
        "2024-01-08:|2024-02-09:|Later:",
        "2024-01-08:|2024-02-31:",
    ],
)
def test_other_numbers_are_not_dates(orderer, stamps):
    with warnings.catch_warnings(action="error"):
        assert not orderer.order(dated(stamps)).by_date


@pytest.mark.parametrize(
    "stamps", ["2024-01-08|09:30", "3 May 2020|4 May|5 May 2022", "09:00 IST|10:00 CET", "9:00|1:30 pm"]
)
def test_stamps_that_cannot_be_compared_are_left_to_the_model(orderer, stamps):
    with pytest.warns(DateWarning, match="not followed"):
        assert not orderer.order(dated(stamps)).by_date


def test_the_model_settles_ties_and_its_confidence_is_among_them(host):
    given = dated("5 May 2024:|1 May 2024:|5 May 2024:|May 2024:|2 June 2024:")
    chances = host.distribution(
        given, lambda order: order[-1] == 4 and order.index(1) < min(map(order.index, (0, 2)))
    )
    found = Orderer(host).order(given, confidence=True)
    assert tuple(found.indices) == max(chances, key=chances.get)
    assert found.probability == pytest.approx(max(chances.values()))


def test_day_and_month_in_doubt(orderer):
    given = dated("03/04/2024|04/03/2024|01/01/2025")
    with pytest.warns(DateWarning, match=r"could be swapped.*day-first"):
        found = orderer.order(given)
    assert found.indices[-1] == 2 and "swapped" in found.to_dict()["date_note"]
    assert orderer.order(given, dates="day-first").indices == [1, 0, 2]
    assert orderer.order(given, dates="month-first").indices == [0, 1, 2]
    with pytest.raises(OptionError, match="dates"):
        orderer.order(given, dates=False)


def test_constraints_win_and_the_rest_follow_their_dates(orderer):
    for constraint, expected in (({"first": 3}, [3, 0, 1, 2, 4]), ({"pins": {0: 2}}, [1, 2, 0, 3, 4])):
        with pytest.warns(DateWarning, match="contradict"):
            assert orderer.order(DAYS, **constraint).indices == expected
    assert orderer.order(DAYS, first=0).date_note is None
    assert orderer.merge([DAYS[::2], DAYS[1::2]]).sentences == DAYS
    with pytest.warns(DateWarning, match="takes no constraints"):
        assert not orderer.order(DAYS, decoder="topological").by_date


def test_dates_with_documents_duplicates_and_insertion(orderer):
    def page(lines):
        return "# Works\n\n" + "".join(f"- {line}\n" for line in lines) + "\nWe waited. It rained.\n"

    assert orderer.order(page(DAYS[::-1]), pins={5: 5}).text == page(DAYS)
    assert orderer.order([DAYS[1], *DAYS[::-1]], drop_duplicates=True).sentences == DAYS
    assert orderer.order([DAYS[1], DAYS[0], DAYS[1]], confidence=True).probability == pytest.approx(1)
    for at in range(5):
        assert orderer.insert(DAYS[:at] + DAYS[at + 1 :], DAYS[at]).position == at


def test_following_the_advice_of_score_sorts_by_date_and_spoils_no_pair(orderer):
    def wrong_pairs(given):
        return {(a, b) for a, b in itertools.combinations(given, 2) if DAYS.index(a) > DAYS.index(b)}

    for seed in range(30):
        given = random.Random(seed).sample(DAYS, 5)
        while (rating := orderer.score(given)).better_position is not None:
            assert rating.advice.endswith("(by date)")
            before = wrong_pairs(given)
            given.insert(rating.better_position, given.pop(rating.most_out_of_place))
            assert wrong_pairs(given) < before
        assert given == DAYS and rating.advice.startswith("in order of date")
    assert rating.score == orderer.score(DAYS, dates="off").score


def test_pairs_mended_against_counting():
    days = np.array([3, 1, 3, 0, 2])

    def wrong(order):
        return sum(days[a] > days[b] for a, b in itertools.combinations(order, 2))

    for index, position in itertools.product(range(5), repeat=2):
        order = [at for at in range(5) if at != index]
        order.insert(position, index)
        assert pairs_mended(days[:, None] < days)[index, position] == wrong(range(5)) - wrong(order)


def test_evaluation_measures_the_model_alone(orderer, cli, tmp_path, monkeypatch):
    own = orderer.order(DAYS, dates="off").indices
    assert own != sorted(own)
    assert evaluate(orderer, [DAYS])["pmr"] == evaluate_rows(orderer, {"a": [DAYS]})["rows"][0]["pmr"] == 0
    monkeypatch.setattr(Orderer, "from_pretrained", lambda *_, **__: orderer)
    (file := tmp_path / "a.txt").write_text("\n".join(DAYS))
    assert json.loads(cli("evaluate", file, "--json")[1])["pmr"] == 0
    assert json.loads(cli("order", file, "--json", "--dates", "off")[1])["indices"] == own
    assert cli("order", file)[1].splitlines() == DAYS
    assert "in order of date" in cli("score", file)[1]


def test_a_column_of_dates(orderer):
    def read(dates, order_by="date"):
        rows = [{"date": date, "text": text} for date, text in zip(dates.split("|"), WORDS, strict=False)]
        return next(read_paragraphs(rows, group_by="none", order_by=order_by))

    found = orderer.order(read("2024-03-05|2024-01-10|2024-02-01|2023|2024-03-05"))
    assert found.sentences[:3] == [WORDS[3], WORDS[1], WORDS[2]] and found.by_date
    with pytest.raises(InputError, match=r"could be swapped.*date:day-first"):
        read("03/04/2024|04/03/2024")
    assert orderer.order(read("03/04/2024|04/03/2024", "date:day-first")).sentences == WORDS[1::-1]
    with pytest.raises(InputError, match="'soon', not a number or a date"):
        read("2024-03-05|soon")
    items = [{"text": text, "source": "a", "day": f"{5 - at} May 2024"} for at, text in enumerate(WORDS)]
    assert orderer.order(items, sources="source", positions="day").indices == [4, 3, 2, 1, 0]


@pytest.mark.parametrize("column", ["year", "Start Time", "publishedDate", "position", "candidate"])
def test_numbers_are_dates_if_their_column_says_so(orderer, column):
    for words in (WORDS[:3], WORDS[2::-1]):
        rows = [{column: year, "text": text} for year, text in zip([2005, 1990, 1999], words, strict=True)]
        found = orderer.order(next(read_paragraphs(rows, group_by="none", order_by=column)))
        is_position = column in ("position", "candidate")
        assert found.sentences == (orderer.order(words).sentences if is_position else [*words[1:], words[0]])


def test_text_without_dates_does_not_import_the_parser():
    code = (
        "import sys; from pairwise_plugins import Orderer;"
        "Orderer.from_comparator(lambda pairs: [0.5] * len(pairs)).order(['Rain fell.', '3 of us left.']);"
        "sys.exit('dateutil' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

"""Dated entries move whole, however many sentences and lines they have."""

import itertools

import pytest

from pairwise_plugins import Orderer, read_document

CHAT = [
    "3/4/24, 18:01 - Kim: The forecast says sun. All weekend. Really.",
    "3/4/24, 18:03 - Lou: Camping, then.\nOr a hotel?",
    "3/4/24, 18:05 - Kim: Great. I will bring the tent. And food.",
]
DIARY = [
    "2024-01-05: Site cleared. It was wet.",
    "2024-02-05: Walls up. All red.",
    "2024-03-05: Done. At last.",
]
DAYS = ["10. January 2024: Site cleared", "1. February 2024: Walls up", "5. March 2024: Roof done"]


@pytest.mark.parametrize(
    ("title", "entries", "gap"),
    [
        ("", CHAT, "\n"),
        ("", DIARY, "\n\n"),
        ("# Log\n\n", DIARY, "\n\n"),
        ("", DAYS, "\n"),
        ("", DAYS, "\n\n"),
    ],
)
def test_entries_come_back_whole_and_by_date(title, entries, gap):
    orderer = Orderer.from_comparator(lambda pairs: [0.5] * len(pairs))
    for given in itertools.permutations(entries):
        assert orderer.order(title + gap.join(given)).text == title + gap.join(entries)


@pytest.mark.parametrize("opening", ["In {}, it rained.", "March {} was wet."])
def test_prose_that_opens_with_dates_keeps_its_paragraphs(opening):
    text = "\n\n".join(f"{opening.format(year)} The river rose. We left." for year in (1990, 1985))
    assert [group.unit for group in read_document(text).groups] == ["sentence", "sentence"]


def test_a_list_of_months_keeps_its_numbers():
    assert (
        read_document("1. May 2024: B\n2. March 2024: A").write([1, 0]) == "1. March 2024: A\n2. May 2024: B"
    )

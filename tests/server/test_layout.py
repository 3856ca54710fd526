"""The page's view of a document."""

import random
import re

import pytest

pytest.importorskip("fastapi")
from pairwise_plugins.reading.units import read_document
from pairwise_plugins.server.layout import layout_of


def test_fixed_parts_and_numbers_are_told_apart_from_what_moves():
    text = "# Tea\n\nDo this:\n\n1. Pour it.\n\n   ![A cup](cup.png)\n2. Boil it.\n\n```\nbrew\n```\n"
    layout = layout_of(read_document(text))
    assert [(place.fixed, place.number) for place in layout.places] == [
        ("# Tea\n\nDo this:", "1."),
        ("", "2."),
    ]
    assert [unit.words for unit in layout.units] == ["Pour it.\n\n![A cup](cup.png)", "Boil it."]
    assert layout.fixed_end == "```\nbrew\n```"

    layout = layout_of(read_document("Step 1: Pour it.\nStep 2: Boil it."))
    assert [(place.fixed, place.number) for place in layout.places] == [("", "Step 1:"), ("", "Step 2:")]

    # The title ends as the first sentence starts, and is still no marker.
    layout = layout_of(read_document("# Plan A\nA dog ran. It was fast."))
    assert [(place.fixed, place.number) for place in layout.places] == [("# Plan A", "1"), ("", "2")]


@pytest.mark.parametrize("seed", range(20))
def test_every_word_of_the_text_is_shown_once_and_in_order(random_text, seed):
    text = random_text(random.Random(seed)).text
    layout = layout_of(read_document(text))
    shown = [f"{place.fixed} {unit.words}" for place, unit in zip(layout.places, layout.units, strict=True)]
    words = re.compile(r"[^\W\d]+|\d{3}").findall
    assert words(" ".join([*shown, layout.fixed_end])) == words(text)

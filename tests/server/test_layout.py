"""The page's view of a document, and the move that it offers."""

import random
import re

import pytest

pytest.importorskip("fastapi")
from pairwise_plugins.server.layout import layout_of
from pairwise_plugins.server.moving import with_move
from pairwise_plugins.text.units import read_document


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


@pytest.mark.parametrize("seed", range(40))
def test_a_move_between_paragraphs_moves_one_sentence_and_no_break(seed):
    rng = random.Random(seed)
    numbers = iter(range(100))
    paragraphs = [
        [f"Room {next(numbers)} is here." for _ in range(size)] for size in rng.sample([1, 2, 3, 4], 3)
    ]
    space, quote, newline = rng.choice([" ", "  "]), rng.choice(["", "> "]), rng.choice(["\n", "\r\n"])
    top, bottom = rng.choice(["", "# Rooms\n", "# Rooms\n\n"]), rng.choice(["", "\n", "\n\n# Next\n"])

    def written():
        body = f"\n{quote.strip()}\n".join(quote + space.join(own) for own in paragraphs if own)
        return (top + body + bottom).replace("\n", newline)

    document = read_document(written(), "sentence")
    source, target = rng.choices(range(3), k=2)
    sentence = paragraphs[source].pop(rng.randrange(len(paragraphs[source])))
    paragraphs[target].insert(rng.randint(0, len(paragraphs[target])), sentence)
    position = [one for own in paragraphs for one in own].index(sentence)
    assert with_move(document, int(sentence.split()[1]), position, target) == written()


def test_a_sentence_moves_with_no_space_where_the_text_has_none():
    document = read_document(
        "朝に起きました。夜に寝ました。顔を洗いました。\n\n学校へ行きました。家に帰りました。"
    )
    moved = "朝に起きました。顔を洗いました。\n\n学校へ行きました。家に帰りました。夜に寝ました。"
    assert with_move(document, 1, 4, 1) == moved

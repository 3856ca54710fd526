import re
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest

from pairwise_plugins.data import Paragraph
from pairwise_plugins.data.derived import DERIVATIONS
from pairwise_plugins.text.presentation import present

LAYOUTS = ["%Y:", "%Y -", "(%Y)", "%B %Y:", "%B %d, %Y:", "%d %B %Y:", "%Y-%m-%d:", "[%H:%M]", "%H:%M"]


def drawn(kind, words=1):
    """Examples from texts of every allowed length, whose words are numbered w0, w1, ..."""
    derive, rng = DERIVATIONS[kind], np.random.default_rng(0)
    for length in [*range(derive.fewest, 40)] * 6:
        text = (" ".join(f"w{at * words + word}" for word in range(words)) for at in range(length))
        yield derive(Paragraph(tuple(text), "text"), rng)


def numbers(unit):
    return [int(number) for number in re.findall(r"\bw(\d+)", unit)]


def test_extracts_keep_their_order_and_have_no_neighbours():
    extracts = [numbers(" ".join(example.sentences)) for example in drawn("extracts")]
    assert set(map(len, extracts)) == set(range(3, 9))
    assert min(later - earlier for extract in extracts for earlier, later in pairwise(extract)) == 2


def test_paragraphs_are_consecutive_runs():
    for example in drawn("paragraphs"):
        whole = numbers(" ".join(example.sentences))
        assert whole == list(range(whole[0], whole[-1] + 1)) and 2 <= len(example) <= 8
        assert {len(numbers(unit)) for unit in example.sentences} <= {2, 3, 4, 5}


@pytest.mark.parametrize("words", [1, 12])
def test_each_chunk_starts_inside_the_one_before_and_ends_past_it(words):
    for example in drawn("chunks", words):
        assert 2 <= len(example) <= 8
        for earlier, later in pairwise(map(numbers, example.sentences)):
            assert earlier[0] < later[0] <= earlier[-1] < later[-1]


def test_a_script_without_spaces_is_cut_between_characters():
    text = Paragraph(tuple("".join(chr(0x4E00 + 30 * at + n) for n in range(30)) for at in range(4)))
    chunks = DERIVATIONS["chunks"](text, np.random.default_rng(0)).sentences
    assert len(chunks) > 2 and all(later[0] in earlier[1:] for earlier, later in pairwise(chunks))


def test_dates_rise_and_reach_the_model():
    def read(stamp):
        for layout in LAYOUTS:
            try:
                return layout, datetime.strptime(stamp, layout)
            except ValueError:
                continue

    layouts, in_text_order = set(), set()
    for example in drawn("dated"):
        found, moments = zip(*(read(unit.rpartition(" ")[0]) for unit in example.sentences), strict=True)
        assert all(earlier < later for earlier, later in pairwise(moments))
        assert set(present(example).shown.sentences) == set(example.sentences)
        layouts |= set(found)
        in_text_order.add((places := numbers(" ".join(example.sentences))) == sorted(places))
    assert layouts == set(LAYOUTS) and in_text_order == {True, False}


def test_an_example_belongs_to_its_sources_document():
    rng, sentences = np.random.default_rng(0), tuple("abcde")
    fields = {"document": "book", "language": "de", "constraints": {"first": 4}}
    assert DERIVATIONS["extracts"](Paragraph(sentences, "p"), rng).annotations == {"document": "p"}
    example = DERIVATIONS["extracts"](Paragraph(sentences, "p", fields), rng)
    assert example.annotations == {"document": "book", "language": "de"}

"""Text that is costly to parse is refused, or split, after a bounded amount of work."""

import pytest
import sentencex

from pairwise_plugins.errors import InputError
from pairwise_plugins.reading import splitting
from pairwise_plugins.reading.markdown_syntax import parser
from pairwise_plugins.reading.units import split_sentences, split_text
from pairwise_plugins.text.limits import TextLimits

SMALL = TextLimits(units=10, lines=500, markdown_steps=2000)
COSTLY = {
    "open brackets": "Look " + "[" * 3000,
    "open links": "Look " + "[x](" * 1500,
    "emphasis": "Look " + "*x _y " * 1500,
    "a table of short rows": "|x" * 100 + "\n" + "|-" * 100 + "\n" + "x\n" * 20,
    "lazy lines in deep quotations": ">" * 15 + " x\n" + "x\n" * 300,
    "quotations that end early": "> # x\ny\n" * 100,
    "unclosed formulas": "$$x\n\n" * 200,
    "sentences that might start a block": "4 cats sat. We ate.\n\n" * 100,
}


@pytest.fixture
def read(monkeypatch):
    """The texts that the first splitter was given."""
    texts, segment = [], sentencex.segment
    monkeypatch.setattr(sentencex, "segment", lambda code, text: texts.append(text) or segment(code, text))
    return texts


@pytest.mark.parametrize("kind", COSTLY)
def test_markdown_is_refused_by_the_work_that_it_takes(kind):
    limits = TextLimits(None, SMALL.lines, SMALL.markdown_steps)
    with pytest.raises(InputError, match="the limit is 2,000 steps"):
        split_text(f"# Title\n\n{COSTLY[kind]}", limits=limits)


def test_an_overlong_paragraph_is_not_parsed_but_a_large_picture_stays():
    with pytest.raises(InputError, match="limit of 500,000 characters"):
        parser().parse("Look " + "[x](" * 130_000)
    picture = f"![](data:image/png;base64,{'AB+/' * 130_000})"
    assert split_text(f"# Title\n\n{picture}\n\nWe sat. We ate.").sentences == ("We sat.", "We ate.")


def test_each_text_gets_its_own_steps():
    text = "# Title\n\nSee [this](u). It is *new*.\n\n| a | b |\n|---|---|\n| c | d |"
    assert {split_text(text, limits=SMALL).sentences for _ in range(50)} == {
        ("See [this](u).", "It is *new*.")
    }


def test_too_many_sentences_are_refused_before_their_markup_is_parsed(monkeypatch):
    monkeypatch.setattr(parser(), "parseInline", lambda *_: pytest.fail("parsed the markup"))
    with pytest.raises(InputError, match="limit of 1,000 sentences"):
        split_text("# Title\n\n" + "We _saw [it. " * 1001)


@pytest.mark.parametrize("title", ["", "# Title\n\n"])
def test_splitting_stops_at_the_limit(read, title):
    assert len(split_text(title + "We sat. We ate.\n\n" * 5, limits=SMALL)) == 10
    read.clear()
    with pytest.raises(InputError, match="limit of 10 sentences"):
        split_text(title + "We sat. We ate.\n\n" * 100, limits=SMALL)
    assert len(read) < 80, "the first hundred lines are judged, and few are split"


def test_splitting_one_paragraph_stops_too(read):
    with pytest.raises(InputError, match="limit of 1,000 sentences"):
        split_text("Run. " * 100_000)
    assert sum(map(len, read)) < 200_000


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_the_limit_on_lines_is_exact(end):
    assert len(split_text("Go." + end * 500, limits=SMALL)) == 1
    with pytest.raises(InputError, match="limit of 500 lines"):
        split_text("Go." + end * 500 + "Stop.", limits=SMALL)


def test_a_paragraph_of_too_many_lines_is_not_split(read):
    with pytest.raises(InputError, match="limit of 20,000 lines"):
        split_text("and on\n" * 20_001)
    assert not read


def test_a_long_paragraph_is_split_in_windows_as_a_short_one_is(read):
    quoted = 'Dr. Lee said "Wait here. I will be back." to us.'
    short = [quoted, "See Eqn. 2 for the rest.", "It took 3.5 days."]
    assert split_sentences(" ".join(short)) == short
    sentences = [*short * 200, "It went" + " on and" * 2000 + " on.", *short * 100]
    assert split_sentences(" ".join(sentences)) == sentences
    assert max(map(len, read)) <= 6000


@pytest.mark.parametrize("filler", ["x" * 3000, "(x " * 1000, " " * 3000], ids=["word", "brackets", "gap"])
def test_yasbd_is_spared_what_it_is_slow_on(monkeypatch, filler):
    detector, seen = splitting._yasbd("ko"), []
    segment = type(detector).segment
    monkeypatch.setattr(
        type(detector), "segment", lambda self, text: seen.append(text) or segment(self, text)
    )
    assert split_sentences(f"Lee came. She saw {filler} here.", "ko") == [
        "Lee came.",
        f"She saw {filler} here.",
    ]
    assert sum(map(len, seen)) < 100

"""Splitting running text into sentences."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, pairwise
from typing import Any

from pairwise_plugins.errors import OptionError
from pairwise_plugins.reading.abbreviations import with_abbreviations
from pairwise_plugins.text.language import detect_language
from pairwise_plugins.text.limits import MAX_PROSE_PIECES, check_prose, too_many_sentences
from pairwise_plugins.text.list_markers import marker_length
from pairwise_plugins.text.stops import CLOSERS, FOOTNOTE, SPACED_STOPS, UNSPACED_STOPS, is_finished

EOS = re.compile("<eos>|<EOS>")
_CHARACTERS_TO_JUDGE = 5000
# The splitters' time can grow with the square of a text's length, so they read a long one in windows.
_WINDOW, _LOOKAHEAD = 6000, 1500
_MOST_SQUARED_WORD_LENGTHS, _MOST_BRACKETS = 1_000_000, 200
_OPENING_BRACKET = re.compile("[(\\[{\u00ab\u201c\u201e\u300a\u300c\u300e\u3010\uff08]")
_WIDE_GAP = re.compile(r"\s{4,}")
_UNSPACED = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uff5f]{2}")
_LONGEST_HEADING = 60
_INNER_STOP = re.compile(f"[{SPACED_STOPS}][{CLOSERS}]{{0,4}}\\s+\\S|[{UNSPACED_STOPS}].")
#: The languages in which another splitter beats sentencex, by the measurements in docs/formats.md.
_SPLITTERS = {
    **dict.fromkeys(("ja", "ko"), "yasbd"),
    **dict.fromkeys(("ar", "fr", "id", "it", "nl", "sw", "tr", "vi"), "nupunkt"),
}
_BROKEN_WORD = re.compile(r"[^\W\d_][-\u00ad\u2010]$")
# What misleads a splitter beside a full stop: footnotes, Markdown's emphasis, line breaks and pictures, a
# link's target, a reference such as "Eqn. 2", and a closing bracket. The number in "Fig.3" is no footnote.
_NOISE = re.compile(
    rf"(?<=[.!?\"\u201d])(?:{FOOTNOTE})(?= )"
    r"|(?<=[a-z)]{2}[.!?])(?<![A-Z][a-z]{2}\.)[0-9]{1,3}(?:[,\u2013-][0-9]{1,3})*+(?= [A-Z])"
    r"|(?<=[.!?])[*_~\\]{1,3}+(?= |$)|(?<!\S)[*_~]{1,3}+(?=\w)|(?<!\w)!(?=\[)|(?<=\])\([^()\s]{1,2000}+\)"
    r"|\b(?:Eqn?s?|Tabs?|Figs?|Secs?|Ch|Alg|Thm|Refs?|Vol|al)\.(?= [(\[]?[0-9])"
    r"|(?<=[a-z]{3}[.!?])\)(?= [A-Z])"
)
_OPENING_QUOTE, _CLOSING_QUOTE = re.compile(r"(?<!\S)'(?=\w)"), re.compile(r"\S'(?!\w)")
_MISSING_SPACE = re.compile(r"[a-z]{2}[.!?][A-Z][a-z]* ")
_OPENING_MARKUP = re.compile(r"\s([*_~'!]+)$")
_LONE_LABEL = re.compile(r"([*_]{0,3})(?:[A-Z]|[ivx]{2,6}|[IVX]{2,6})\.\1")


def language_code(tag: str) -> str:
    """The language of a tag such as "de-DE", "DE" or "deu", as the splitters know it: "de"."""
    import langcodes

    bare = str(tag).strip().partition(".")[0]  # a locale may end in its encoding
    if not langcodes.tag_is_valid(bare) or not (code := langcodes.Language.get(bare).language):
        raise OptionError(f"there is no language {tag!r}; give a code such as en, de or pt-BR")
    return str(code)


def has_several_sentences(text: str, language: str | None) -> bool:
    """Whether `text` seems to be more than one sentence. This is a quick test, with sentencex at most."""
    text = text[:_CHARACTERS_TO_JUDGE]
    masked, start = _masked(text), marker_length(text)
    if not _INNER_STOP.search(masked, start) and not _MISSING_SPACE.search(masked, start):
        return False
    return len(_sentences(text, _starts(masked, _sentencex(masked, language or "en")))) > 1


def split_prose(lines: Sequence[str], language: str | None) -> list[str]:
    """The sentences of one paragraph. A line break is a space, except after a heading or before an item."""
    check_prose(lines)
    lines = [line.strip() for line in lines if line.strip()]
    width = max(map(len, lines), default=0)
    has_stops = any(is_finished(line) or _INNER_STOP.search(line) for line in lines)
    items: list[list[str]] = []
    in_list, previous = False, ""
    for line in lines:
        # A wrapped line may start with a dash or a number by chance, but then it is in mid-sentence.
        may_start = not items or in_list or is_finished(previous) or previous.endswith(":")
        is_item = may_start and marker_length(line) > 0
        in_list = in_list or is_item
        follows_heading = items == [[previous]] and is_heading(previous, line, width)
        if is_item or not items or follows_heading or (line[0].isupper() and not has_stops):
            items.append([line])
        elif _UNSPACED.match(previous[-1] + line[0]) or _BROKEN_WORD.search(previous[-2:]):
            items[-1].append(line)
        else:
            items[-1].append(" " + line)
        previous = line
    language = language or detect_language(" ".join(lines)) or "en"
    return [sentence for item in items for sentence in _split("".join(item), language)]


def split_at_markers(text: str) -> tuple[str, ...]:
    """What stands between the `<eos>` markers."""
    return tuple(filter(None, map(str.strip, EOS.split(text))))


def is_heading(line: str, following: str, width: int) -> bool:
    """Whether `line` has no end of its own, yet stops so far short of `width` that it was not wrapped."""
    return (
        len(line) <= _LONGEST_HEADING
        and 2 * (len(line) + len(following.split()[0])) < width
        and line[-1].isalnum()
        and not line[0].islower()
        and following[0].isupper()
        and _INNER_STOP.search(line) is None
    )


def _split(text: str, language: str) -> list[str]:
    masked = _masked(text)
    starts: set[int] = set()
    at = 0
    while len(masked) - at > _WINDOW:
        # What is found near a window's end may be wrong, as inside a quotation that closes later.
        end = at + _WINDOW - _LOOKAHEAD
        found = {
            at + start for start in _find_starts(masked[at : at + _WINDOW], language) if at + start < end
        }
        starts |= found
        if len(starts) > MAX_PROSE_PIECES:
            raise too_many_sentences()
        at = max(found, default=end)
    return _sentences(text, starts | {at + start for start in _find_starts(masked[at:], language)})


def _find_starts(masked: str, language: str) -> set[int]:
    splitter = _SPLITTERS.get(language)
    if splitter is None or _is_costly(masked):
        return _starts(masked, _sentencex(masked, language))
    text = _WIDE_GAP.sub("   ", masked)
    if splitter == "yasbd":
        return _starts(masked, _yasbd(language).segment(text))
    import nupunkt

    return _starts(masked, nupunkt.sentences(text))


def _masked(text: str) -> str:
    """`text` with spaces in place of what would mislead a splitter."""
    if len(_OPENING_QUOTE.findall(text)) > len(_CLOSING_QUOTE.findall(text)):
        text = _OPENING_QUOTE.sub(" ", text)  # as in '90s, which opens no quotation
    return _NOISE.sub(lambda noise: " " * len(noise[0]), text)


def _sentencex(text: str, language: str) -> list[str]:
    import sentencex

    return list(filter(None, map(str.strip, sentencex.segment(language, text))))


def _is_costly(text: str) -> bool:
    """yasbd and nupunkt are very slow on long words and open brackets, of which prose has few."""
    squares = sum(len(word) ** 2 for word in text.replace("\u3002", " ").split())
    return squares > _MOST_SQUARED_WORD_LENGTHS or len(_OPENING_BRACKET.findall(text)) > _MOST_BRACKETS


@cache
def _yasbd(language: str) -> Any:
    import yasbd

    return yasbd.BoundaryDetector(lang=language)


def _starts(text: str, pieces: Iterable[str]) -> set[int]:
    """Where each piece but the first starts in `text`. Splitters differ in the spaces that they keep."""
    places = [at for at, character in enumerate(text) if not character.isspace()]
    counts = accumulate(len("".join(piece.split())) for piece in pieces)
    return {places[count] for count in counts if 0 < count < len(places)}


def _is_inside_a_name(text: str, start: int) -> bool:
    """Whether `start` follows the dot of "README.Debian" or "System.Text", unlike that of "it.Then"."""
    is_unspaced = text[start - 1] == "." and text[start].isascii() and text[start].isalpha()
    return is_unspaced and not text[max(start - 30, 0) : start].split()[-1].islower()


def _sentences(text: str, starts: set[int]) -> list[str]:
    """`text` cut at `starts`. Opening markup goes with the next sentence, and so does a lone label."""
    cuts = {
        start - len(found[1]) if (found := _OPENING_MARKUP.search(text, max(start - 4, 0), start)) else start
        for start in with_abbreviations(text, starts)
        if not _is_inside_a_name(text, start)
    }
    sentences, pending = [], ""
    for start, end in pairwise([0, *sorted(cuts), len(text)]):
        pending += text[start:end]
        if marker_length(pending + " ") < len(pending.rstrip()) and not _LONE_LABEL.fullmatch(
            pending.strip()
        ):
            sentences.append(pending.strip())
            pending = ""
    return [*sentences, pending.strip()] if pending.strip() else sentences

"""Splitting running text into sentences."""

import re
from collections.abc import Sequence

from pairwise_plugins.errors import InputError, import_extra
from pairwise_plugins.text.limits import MAX_PROSE_CHARACTERS
from pairwise_plugins.text.list_markers import marker_length

EOS = re.compile("<eos>|<EOS>")
_CHARACTERS_TO_JUDGE = 5000
_CLOSERS = "\"'\u201d\u2019\u201c\u00bb)\\]\u300d"
_SPACED_STOPS, _UNSPACED_STOPS = ".!?\u2026\u0964\u061f", "\u3002\uff01\uff1f"
_ENDING = re.compile(f"[{_SPACED_STOPS}{_UNSPACED_STOPS}][{_CLOSERS} ]{{0,8}}$")
_UNSPACED = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uff5f]{2}")
_LONGEST_HEADING = 60
_INNER_STOP = re.compile(f"[{_SPACED_STOPS}][{_CLOSERS}]{{0,4}}\\s+\\S|[{_UNSPACED_STOPS}].")


def is_finished(text: str) -> bool:
    """Whether `text` ends as a sentence does."""
    return _ENDING.search(text.rstrip()[-10:]) is not None


def has_several_sentences(text: str, language: str | None) -> bool:
    """Whether the splitter would divide `text`. Most text is judged without loading it."""
    text = text[:_CHARACTERS_TO_JUDGE]
    return (
        _INNER_STOP.search(text, marker_length(text)) is not None and len(split_prose([text], language)) > 1
    )


def split_prose(lines: Sequence[str], language: str | None) -> list[str]:
    """The sentences of one paragraph. A line break is a space, except after a heading or before an item."""
    if sum(map(len, lines)) > MAX_PROSE_CHARACTERS:
        raise InputError(
            f"the paragraph has more than the limit of {MAX_PROSE_CHARACTERS:,} characters of running text; "
            "split it into shorter ones"
        )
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
        else:
            items[-1].append(line if _UNSPACED.match(previous[-1] + line[0]) else " " + line)
        previous = line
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


def _split(text: str, language: str | None) -> list[str]:
    segment = import_extra("sentencex", "splitting prose into sentences").segment
    sentences, pending = [], ""
    for piece in segment(language or "en", text):
        pending += piece
        # The splitter takes a list number for a sentence of its own.
        if marker_length(pending + " ") < len(pending.rstrip()):
            sentences.append(pending.strip())
            pending = ""
    return [*sentences, pending.strip()] if pending.strip() else sentences

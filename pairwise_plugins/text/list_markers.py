"""Bullets and list numbers, which a model must not read: a number would give the order away."""

import re
from collections.abc import Sequence
from string import ascii_lowercase

# Chat programs and web pages leave these around their markers.
INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"
_GAP = rf"[\s{INVISIBLE}]"
# A dash or a star needs a space after it, unlike the sign in "-5" or the stress in "*never*".
_BULLETS = re.compile(
    rf"(?:{_GAP}*+(?:(?:[-*+>\u2013\u2014\u00b7]|\[[ xX]\])\s"
    r"|[\u2022\u2023\u2043\u2192\u2219\u25a0-\u25ff\u2605\u2610-\u2612\u2705\u2713\u2714\u2756\u2794\u27a1"
    rf"\u27a2\u27a4\u30fb\uf0a7\uf0b7\uf0d8\uf0fc]\ufe0f?){_GAP}*+){{1,8}}"
)
_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
ROMAN = ["x" * tens + unit for tens in range(4) for unit in _UNITS]
_LABEL = r"(?:[0-9]{1,3}|[A-Za-z]|[ivx]{2,6}|[IVX]{2,6})"
# What letters items besides a to z: full-width Latin, Cyrillic, katakana, hangul and the heavenly stems.
_FULL_WIDTH = "".join(chr(0xFF41 + at) for at in range(26))
_ALPHABETS = (
    ascii_lowercase,
    _FULL_WIDTH,
    "абвгдежзик",
    "アイウエオカキクケコ",
    "가나다라마바사아",
    "甲乙丙丁戊己庚辛",
)
_CIRCLED, _HAN_NUMERALS = "".join(chr(0x2460 + at) for at in range(20)), "一二三四五六七八九十"
OTHER_LETTERS = "".join(_ALPHABETS[1:]) + "".join(_ALPHABETS[1:3]).upper()
#: A space is enough after katakana, which is no word by itself.
OTHER_LABEL = re.compile(
    rf"[(\[\uff08]?([{OTHER_LETTERS}])(?:[.:)\]\uff0e\uff1a\uff09\u3001]\s*|(?<=[\u30a2-\u30b3\uff21-\uff3a])\s+)"
)
# How a sentence may start: a Latin, Greek or Cyrillic capital, a quotation mark, or a script without case.
_OPENING = (
    r"(?=[A-Z\"\u201c\u201e\u00ab\u00bf\u00c0-\u00d6\u0386-\u03a9\u0400-\u042f\u05d0-\u0e7f\u3000-\ud7af])"
)
# Nothing but a list starts like this: (1), 1), [1], (a), iv), a circled number.
_CERTAIN = re.compile(
    rf"(?:\( ?)?{_LABEL} ?\)[.:]?\s+|\(?[0-9]{{1,3}}\)(?=\w)|\[[0-9]{{1,3}}\][.:]?\s+|[0-9]{{1,3}}\.\)\s*"
    r"|[\u2460-\u249b]\s*|\uff08\d{1,3}\uff09\s*|[0-9]\ufe0f?\u20e3\s*|\*\*[0-9]{1,3}[.):]\*\*\s*"
    r"|[\u4e00\u4e8c\u4e09\u56db\u4e94\u516d\u4e03\u516b\u4e5d\u5341]{1,3}\u3001(?![\u4e8c\u4e09\u56db\u4e94])\s*"
)
# "2." is a list number unless it stands alone and is too high: "42. That was the answer."
_NUMBER = re.compile(rf"(\d{{1,3}})(?: ?\\?\.{_GAP}+|\.{_OPENING}|[\u3001\uff0e](?!\d)\s*)")
# These also start sentences ("J. Smith", "3.5 Million", "2 May"), so they count only as part of a run.
_DOUBTFUL = [
    re.compile(pattern)
    for pattern in (
        r"([A-Za-z]|[ivx]{2,6}|[IVX]{2,6}) ?[.:]\s+",
        r"(?i:step|sentence|item|no\.|s|#) ?([0-9]{1,3})(?: ?[-.:)\u2013\u2014])?\s+",
        r"([0-9]{1,3}) ?[-:/\u2013\u2014]\s+",
        rf"([0-9]{{1,3}})/[0-9]{{1,3}}[.:)]?\s+{_OPENING}",
        rf"(?:[0-9]{{1,2}}\.)+([0-9]{{1,2}})(?:\.\s+|\s+{_OPENING})",
        rf"([0-9]{{1,3}})(?:[-:]|, ){_OPENING}",
        r"(?:#{1,6} )?([0-9]{1,3})(?:st|nd|rd|th)?(?:[.:)]\s+|\.(?=[a-z]{2})|\)(?=[\"\u201c]))",
        r"(?i:sentence |\[|\(?)([A-Za-z])(?:[.:\]]\s+|[.)](?=[A-Z][a-z ]))",
        r"<S([0-9]{1,3})>\s*",
    )
]
# Markdown may wrap a label in emphasis, and escape its punctuation: **Step 1:**, 1\., \(a\).
_EMPHASIS = re.compile(r"^([*_]{1,3})([^*_]{1,14})\1")
_ESCAPE = re.compile(r"\\(?=[-.()\[\]*+#])")
_FIRST_WORD = re.compile(r"\S{0,12}")
_BARE = re.compile(rf"([0-9]{{1,3}})\s+{_OPENING}")
# Any one word and a count, in any language: "Étape 1 :", "[Step 2]", "Schritt 2 Dann", "第3步".
_WORD = r"[^\W\d_]{1,15} ?(?:[n\u2116][\u00b0\u00bao]?\.? ?|#)?"
_COUNT = r"(?P<count>\d{1,3})(?:(?:/| [^\W\d_]{2,3} )\d{1,3})?"
_OPEN, _CLOSE = r"[(\[{\uff08\u3010]", r"[)\]}\uff09\u3011]"
_COUNTED = re.compile(
    rf"{_OPEN}?(?P<word>{_WORD}){_COUNT}(?:[^\W\d_]?{_CLOSE}[.:]?\s*| ?[:.)\u2013\u2014-]\s+|\s+{_OPENING}"
    r"|[^\W\d_]? ?[\uff1a\u3001]\s*|[^\W\d_]:\s*)"
)
# A count at the end stands apart from its sentence: in brackets, after the full stop, or as "#3" or "3/5".
# "(Figure 2)" belongs to the text.
_TRAILING = [
    re.compile(rf"(?<=.){pattern}$")
    for pattern in (
        rf"{_OPEN}(?!(?i:fig|tab|eq))(?P<word>{_WORD}|#?){_COUNT}{_CLOSE}(?P<stop>[.\u3002]?)",
        rf"(?<=[.!?\u3002\"\u201d])\s+(?:[-\u2013\u2014] )?(?P<word>{_WORD}|#?){_COUNT}(?P<stop>)",
        rf"\s(?P<word>#|(?=\d+/)){_COUNT}(?P<stop>)",
    )
]
_MARKER_WORD, _TICKED_BOX = re.compile(r"\d+|[^\W\d_]+"), re.compile(r"\[[xX]\]")
# Word's bullet of the second level is the letter o.
_WORD_BULLET = re.compile(r"o\s+(?=[A-Z])")
# No marker starts like two words. Most text does, and skips all the patterns above.
_PLAIN = re.compile(r"(?!o )[A-Za-z][A-Za-z',]* [A-Za-z][A-Za-z' ]")


def marker_length(line: str) -> int:
    """How many characters at the start of a line, seen alone, look like a bullet or a list number."""
    end = _end(_BULLETS, line, len(line) - len(line.lstrip()))
    end = max(_end(_CERTAIN, line, end), _end(_NUMBER, line, end))
    return end if line[:end].strip() else 0


def without_markers(sentences: Sequence[str]) -> list[str]:
    """A paragraph's trimmed sentences less their markers. The order of the sentences has no effect."""
    sentences = _without_trailing_counts(sentences)
    if all(map(_PLAIN.match, sentences)):
        return list(sentences)
    texts = [_cut(_BULLETS, sentence).lstrip(INVISIBLE) or sentence for sentence in sentences]
    unmarked = [_without_opening_markup(text) for text in texts]
    cut = _without_labels(unmarked)
    # Markup that held no label belongs to the sentence, and stays.
    return [
        bare if len(bare) < len(plain) and text.endswith(bare) else _cut(_CERTAIN, text)
        for text, plain, bare in zip(texts, unmarked, cut, strict=True)
    ]


def _without_trailing_counts(sentences: Sequence[str]) -> Sequence[str]:
    if 2 * sum(any(map(str.isdecimal, text[-4:])) for text in sentences) <= len(sentences):
        return sentences  # most text, which is spared the patterns
    for pattern in _TRAILING:
        found = [pattern.search(text, max(len(text) - 32, 0)) for text in sentences]
        if _are_counts(found):
            return [
                text[: one.start()].rstrip() + one["stop"] if one else text
                for text, one in zip(sentences, found, strict=True)
            ]
    return sentences


def _are_counts(matches: Sequence[re.Match[str] | None]) -> bool:
    """Whether most sentences have the same word, with numbers that run from the start."""
    found = [one for one in matches if one]
    is_one_word = len({one["word"].casefold().strip() for one in found}) == 1
    counts = [one["count"] for one in found]
    return is_one_word and 2 * len(found) > len(matches) and _is_run(counts, from_start=True)


def marker_of(sentence: str, bare: str) -> str:
    """What `without_markers` took from the start of `sentence` to leave `bare`."""
    if sentence.endswith(bare):
        return sentence.removesuffix(bare)
    return sentence[: max(sentence.rfind(bare.rstrip(".\u3002")), 0)]


def next_marker(last: str, markers: Sequence[str]) -> str | None:
    """`last`, which holds the last of a list's `markers`, as it would be for one more item.

    None if the labels are not a count, like those of speakers.
    """
    last = _TICKED_BOX.sub("[ ]", last)
    words = [_MARKER_WORD.findall(_TICKED_BOX.sub("", marker)) for marker in markers]
    own = list(_MARKER_WORD.finditer(last))
    # The count is what differs from item to item, as the 2 in "Step 2 of 5" does.
    for found, labels in zip(reversed(own), zip(*map(reversed, words), strict=False), strict=False):
        if len(set(labels)) > 1 or len(labels) == 1:
            is_count = len(set(labels)) == len(labels) or found[0].isdecimal()
            label = next_label(labels) if is_count else None
            return None if label is None else last[: found.start()] + label + last[found.end() :]
    return last


def next_label(labels: Sequence[str]) -> str | None:
    """The number or letter after the highest of `labels`, if there is one."""
    if all(label.isdecimal() for label in labels):
        return str(max(map(int, labels)) + 1)
    for series in (*map(list, _ALPHABETS), ROMAN, list(_CIRCLED), list(_HAN_NUMERALS)):
        if all(label.lower() in series[:-1] for label in labels):
            following = series[max(series.index(label.lower()) for label in labels) + 1]
            return following.upper() if labels[0].isupper() else following
    return None


def _without_opening_markup(text: str) -> str:
    return _FIRST_WORD.sub(lambda word: _ESCAPE.sub("", word[0]), _EMPHASIS.sub(r"\2", text), count=1)


def _without_labels(texts: list[str]) -> list[str]:
    if 2 * sum(_WORD_BULLET.match(text) is not None for text in texts) > max(len(texts), 2):
        texts = [_cut(_WORD_BULLET, text) for text in texts]
    numbers = [int(found[1]) for text in texts if (found := _NUMBER.match(text))]
    if len(numbers) > 1 or (numbers and numbers[0] <= len(texts)):
        texts = [_cut(_NUMBER, text) for text in texts]
    for pattern in (*_DOUBTFUL, OTHER_LABEL, _BARE):
        labels = [found[1].lower() for text in texts if (found := pattern.match(text))]
        if 2 * len(labels) > len(texts) and _is_run(labels, from_start=pattern is _BARE):
            texts = [_cut(pattern, text) for text in texts]
    if _are_counts([_COUNTED.match(text) for text in texts]):
        texts = [_cut(_COUNTED, text) for text in texts]
    return [_cut(_BULLETS, _cut(_CERTAIN, text)) for text in texts]


def _is_run(labels: list[str], *, from_start: bool) -> bool:
    readings = []
    if all(label.isdigit() for label in labels):
        readings.append(list(map(int, labels)))
    else:
        if all(label in ROMAN for label in labels):
            readings.append(list(map(ROMAN.index, labels)))
        for alphabet in _ALPHABETS:
            if all(len(label) == 1 and label in alphabet for label in labels):
                readings.append([alphabet.index(label) + 1 for label in labels])
        # Exams also letter from P or W. Two such letters are more likely initials.
        from_start = len(labels) < 3
    # One gap is allowed, for a list from which a sentence was taken.
    return any(
        1 < len(values) == len(set(values))
        and max(values) - min(values) <= len(values)
        and (min(values) <= 1 or not from_start)
        for values in readings
    )


def _end(pattern: re.Pattern[str], text: str, start: int = 0) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _cut(pattern: re.Pattern[str], text: str) -> str:
    return text[_end(pattern, text) :] or text

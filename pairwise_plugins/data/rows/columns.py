"""What the names of columns, or of a record's fields, say about their content."""

import math
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from pairwise_plugins.data.records import excerpt
from pairwise_plugins.errors import InputError
from pairwise_plugins.support.spelling import spell

#: As the value of `group_by` or `order_by`: there is no such column.
NO_COLUMN = "none"

_UNITS = ("paragraph", "para", "document", "doc", "story", "article", "abstract", "passage", "group", "text")
_NUMBERINGS = ("id", "no", "nr", "num", "number", "index", "idx")
TEXT_NAMES = {"sentence", "sentences", "sent", "text", "sentencetext", "originaltext"}
PROSE_NAMES = {"paragraph", "abstract", "story", "passage"}
ID_NAMES = {"id", "inputstoryid"} | {unit + "id" for unit in _UNITS}
GROUP_NAMES = ID_NAMES | {unit + ending for unit in _UNITS for ending in ("", *_NUMBERINGS)}
POSITION_NAMES = {
    start + ending
    for start in ("", "sentence", "sent", "gold", "true")
    for ending in ("position", "pos", "order")
} | {start + ending for start in ("sentence", "sent") for ending in _NUMBERINGS[1:]}
#: These may be positions, or may just be labels.
COUNTER_NAMES = {"sentenceid", "sentid", "n", "rank", "seq", "sequence", "step", "line", *_NUMBERINGS[1:]}
CLOZE_ENDINGS, CLOZE_ANSWER = ("randomfifthsentencequiz1", "randomfifthsentencequiz2"), "answerrightending"

_NUMBERED = re.compile(r"(inputsentence|sentence|sent|text|line|s)([0-9]{1,4})")


@lru_cache(maxsize=128)
def key(name: object) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(name).casefold())


def named(names: Sequence[str], keys: Collection[str]) -> list[str]:
    """Those of `names` that are spellings of `keys`."""
    return [name for name in names if key(name) in keys]


def listing(names: Sequence[str]) -> str:
    """Names for a message."""
    shown = [excerpt(name) for name in names[:12]]
    if len(names) > 12:
        shown.append("...")
    return ", ".join(shown) or "no fields"


def is_known(name: str) -> bool:
    """Whether a column of this name would hold sentences."""
    return key(name) in TEXT_NAMES | PROSE_NAMES or _NUMBERED.fullmatch(key(name)) is not None


def is_numbering(name: str) -> bool:
    """Whether a column of this name would count the rows. A data frame's index has no name."""
    return key(name) in {"", "id", "column1", "unnamed0", "indexlevel0", *POSITION_NAMES, *COUNTER_NAMES}


def resolve(wanted: object, names: Sequence[str]) -> str:
    """The column that the user means by a name, in any spelling, or by a number from 1."""
    wanted = str(wanted).strip()
    found = [wanted] if wanted in names else named(names, {key(wanted)} - {""})
    if not found and re.fullmatch("[0-9]{1,6}", wanted) and 0 < int(wanted) <= len(names):
        return names[int(wanted) - 1]
    if len(found) != 1:
        cause = "several columns are called" if found else "there is no column"
        raise InputError(f"{cause} {excerpt(wanted)}; the columns are {listing(names)}")
    return found[0]


def numbered_columns(names: Sequence[str]) -> list[str]:
    """Columns such as sentence1, sentence2, ..., by their numbers."""
    found = [(match[1], int(match[2]), name) for name in names if (match := _NUMBERED.fullmatch(key(name)))]
    found.sort()
    numbers = [number for _, number, _ in found]
    if len(found) == 1 and "sent" not in found[0][0]:
        return []
    is_one_run = len({stem for stem, _, _ in found}) < 2 and numbers in (
        list(range(len(found))),
        list(range(1, len(found) + 1)),
    )
    # A data frame calls repeated columns sentence, sentence.1, sentence.2.
    if found and (first := named(names, {found[0][0]} & {"sentence", "sent"})):
        found, is_one_run = [("", 0, first[0]), *found], False
    if not is_one_run:
        raise InputError(
            f"the columns {listing([name for _, _, name in found])} are not one numbered series; "
            f"name those that hold the sentences with {spell('columns')}"
        )
    return [name for _, _, name in found]


def as_number(value: object) -> float | None:
    """A cell's finite number, if it holds one."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def as_digits(cell: object) -> str:
    """A cell's text, with a whole number such as 2.0 or 2E+00 written as 2."""
    number = as_number(cell)
    is_plain = str(cell).isascii() and str(cell).isdecimal()  # and so keeps any zeros in front
    return str(cell) if is_plain or number is None or not number.is_integer() else str(int(number))

"""What every reader shares: the user's options, and the records that a reader gives back."""

import codecs
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, TypedDict

from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.text.paragraph import Paragraph

logger = logging.getLogger(__name__)

ON_ERROR = ("stop", "skip")
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t"}


class ReadingOptions(TypedDict, total=False):
    """The keywords that, beside `format`, say how to read a file. docs/formats.md describes them."""

    encoding: str | None
    delimiter: str | None
    header: bool | None
    columns: Sequence[str] | None
    group_by: str | None
    order_by: str | None
    language: str | None
    on_error: str | None


@dataclass
class Reading:
    """One pass over one source: its name for messages, the checked options, and what is worth a warning."""

    name: str
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: Sequence[str] | None = None
    group_by: str | None = None
    order_by: str | None = None
    language: str | None = None
    on_error: str | None = None
    #: What a record's number counts: the lines of a file, or the rows of a data set.
    unit: str = "line"
    #: A first pass is quiet, so that nothing is reported twice.
    quiet: bool = False
    #: Whether the format was detected, and so may be wrong.
    detected: bool = False
    _warned: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        check_choice("on_error", self.on_error or "stop", ON_ERROR)
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
                self.encoding = codecs.lookup(self.encoding).name
            except (LookupError, ValueError):
                raise OptionError(
                    f"there is no encoding {self.encoding!r}; name one such as utf-8, cp1252 or shift-jis"
                ) from None
        if self.delimiter is not None:
            self.delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(self.delimiter) != 1 or self.delimiter in '"\r\n':
                raise OptionError(f"the delimiter must be one character or tab, not {self.delimiter!r}")
        if isinstance(self.columns, str):
            self.columns = self.columns.split(",")

    @property
    def names_columns(self) -> bool:
        """Whether the user has said what some column holds."""
        return bool(self.columns or self.group_by or self.order_by)

    def error(self, number: int, cause: object) -> InputError:
        """An error that names the source and a place in it."""
        return InputError(f"{self.name}, {self.unit} {number}: {cause}")

    def warn(self, message: str) -> None:
        """Log a warning about this source, once."""
        if not self.quiet and message not in self._warned:
            self._warned.add(message)
            logger.warning("%s: %s", self.name, message)

    def warn_of_skipped(self, count: int, first_fault: str) -> None:
        """Report what `on_error="skip"` left out."""
        self.warn(f"skipped {count} bad record{'s' * (count > 1)}; the first at {first_fault}")


def start_reading(name: str, options: ReadingOptions, *, quiet: bool = False) -> Reading:
    """Check a caller's keywords."""
    known = [option.name for option in fields(Reading) if option.name in ReadingOptions.__annotations__]
    check_known(options, ["format", *known], "reading")
    return Reading(name, **options, quiet=quiet)


class LineError(InputError):
    """A fault on one line of a record that may have several."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


class Record(NamedTuple):
    """A paragraph, or why there is none. Readers return such faults, and raise only if they cannot go on."""

    line: int
    content: Paragraph | InputError


Records = Iterator[Record]
#: A line's number, and the named fields or the sentences found there, or else an `InputError`.
Row = tuple[int, Any]


def attempt(line: int, build: Callable[..., Paragraph], *arguments: Any) -> Record:
    """The record that `build` makes of `arguments`."""
    try:
        return Record(line, build(*arguments))
    except InputError as error:
        return Record(error.line if isinstance(error, LineError) else line, error)


def excerpt(text: object) -> str:
    """A value from a file, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= 30 else text[:30] + "...")

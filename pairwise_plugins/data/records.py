"""What every reader shares: the user's options, and the rows or records that a reader gives back."""

import codecs
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, TypedDict, Unpack

from pairwise_plugins.data.pipes import Pipe
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.reading.splitting import language_code
from pairwise_plugins.support.options import check_choice
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph, check_context

logger = logging.getLogger(__name__)

ON_ERROR = ("stop", "skip")
STRAY_DELIMITER = "put quotation marks around a cell that holds the delimiter"
#: The cell of a formula whose value was not saved, written like a spreadsheet's own error values.
UNSAVED_FORMULA = "#UNSAVED!"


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


class ContextOptions(ReadingOptions, total=False):
    """The reading options, and those that give every paragraph a context or name the field that has it."""

    context: str | None
    context_column: str | None


@dataclass(frozen=True)
class Reading:
    """How one source is read: its name for messages, and the options. `checked` takes those of a user."""

    name: str
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    columns: Sequence[str] | None = None
    group_by: str | None = None
    order_by: str | None = None
    language: str | None = None
    on_error: str | None = None
    context: str | None = None
    context_column: str | None = None
    #: What running text is split into, if the user said so.
    text_unit: str | None = None
    #: Whether a table's row without a sentence is a paragraph, so that results line up with the rows.
    keeps_empty: bool = False
    #: Whether to look for answer keys.
    finds_keys: bool = True
    #: Whether the paragraphs are to be learnt or scored against, so that every line counts.
    is_gold: bool = False
    #: The sheet of a workbook, if the user named one.
    sheet: str | None = None
    #: Tells a table's header by its cells and the widths of the rows below, if it has no sentence columns.
    is_header: Callable[[list[str], list[int]], bool] | None = None
    #: What a record's number counts: the lines of a file, or the rows of a data set.
    unit: str = "line"
    #: A first pass is quiet, so that nothing is reported twice.
    quiet: bool = False
    #: Whether the format was detected, and so may be wrong.
    detected: bool = False
    #: Keeps apart the numbered paragraphs of the files in a folder.
    id_prefix: str = ""
    #: Set where each record must be given as it arrives.
    pipe: Pipe | None = None
    _warned: set[tuple[str, str]] = field(default_factory=set, compare=False)

    @classmethod
    def checked(cls, name: str, **options: Unpack[ContextOptions]) -> Self:
        """A reading with each option checked, and spelled in one way."""
        check_choice("on_error", options.get("on_error") or "stop", ON_ERROR)
        if (encoding := options.get("encoding")) is not None:
            try:
                "".encode(encoding)
                options["encoding"] = codecs.lookup(encoding).name
            except (LookupError, ValueError):
                raise OptionError(
                    f"there is no encoding {encoding!r}; name one such as utf-8, cp1252 or shift-jis"
                ) from None
        if (delimiter := options.get("delimiter")) in ("tab", "\\t"):
            options["delimiter"] = "\t"
        elif delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise OptionError(f"the delimiter must be one character or tab, not {delimiter!r}")
        if (language := options.get("language")) is not None:
            options["language"] = language_code(language)
        if isinstance(columns := options.get("columns"), str):
            options["columns"] = columns.split(",")
        check_context(options.get("context"))
        if options.get("context") is not None and options.get("context_column") is not None:
            raise OptionError(f"pass either {spell('context')} or {spell('context_column')}, not both")
        return cls(name, **options)

    @property
    def names_columns(self) -> bool:
        """Whether the user has said what some column holds."""
        return bool(self.columns or self.group_by or self.order_by)

    @property
    def describes_table(self) -> bool:
        """Whether the user gave an option that only a table has."""
        return self.names_columns or self.delimiter is not None or self.header is not None

    @property
    def suffix(self) -> str:
        """The file's suffix in lower case, less any ".gz"."""
        return Path(self.name.lower().removesuffix(".gz")).suffix

    def with_id(self, paragraph: Paragraph, number: int) -> Paragraph:
        """`paragraph`, with `number` for its id if it has none."""
        return replace(paragraph, id=f"{self.id_prefix}{number}") if paragraph.id is None else paragraph

    def error(self, number: int, cause: object) -> InputError:
        """An error that names the source and a place in it."""
        return InputError(f"{self.name}, {self.unit} {number}: {cause}")

    def warn(self, message: str, number: int | None = None) -> None:
        """Log a warning about this source, at the first place where it applies."""
        if not self.quiet and (self.name, message) not in self._warned:
            self._warned.add((self.name, message))
            place = "" if number is None else f"{self.unit} {number}: "
            logger.warning("%s: %s%s", self.name, place, message)

    def warn_of_skipped(self, count: int, first_fault: str) -> None:
        """Report what `on_error="skip"` left out."""
        records = "record" if count == 1 else "records"
        self.warn(f"skipped {count} bad {records}; the first at {first_fault}")


class LineError(InputError):
    """A fault on one line of a record that may have several."""

    def __init__(self, cause: str, line: int) -> None:
        super().__init__(cause)
        self.line = line


#: A line's number, and what was found there: anything that `to_records` can build on, or an `InputError`.
Row = tuple[int, Any]
#: A line's number, and a paragraph or why there is none. Readers raise only if they cannot go on.
Records = Iterator[tuple[int, Paragraph | InputError]]


class Rows(NamedTuple):
    """What every format with named fields gives, whether it holds paragraphs or answers.

    Attributes:
        rows: Numbered dicts, or JSON's other values. In a table, `{}` is an empty row and None a blank line.
        reading: The reading that applies to them, whose `unit` says what their numbers count.
        start: The number of a table's first line; None if this is no table.
        names: The names in a table's header.
    """

    rows: Iterable[Row]
    reading: Reading
    start: int | None = None
    names: tuple[str, ...] = ()


def to_records(rows: Iterable[Row], build: Callable[[Any], Paragraph]) -> Records:
    """Build a paragraph from each row. An `InputError`, in a row or from `build`, becomes a bad record."""
    for line, row in rows:
        try:
            content = row if isinstance(row, InputError) else build(row)
        except InputError as error:
            content = error
        yield content.line if isinstance(content, LineError) else line, content


def excerpt(text: object) -> str:
    """A value from a file, short enough for a message."""
    text = str(text)
    return repr(text if len(text) <= 30 else text[:30] + "...")


def source_name(source: object) -> str:
    """What messages call `source`."""
    if not isinstance(source, str | os.PathLike):
        return f"a {type(source).__name__} in memory"
    return "standard input" if source == "-" else str(source)

"""Results go to standard output and everything else to standard error. Users' text stays text."""

import io
import json
import logging
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from tqdm import tqdm

from pairwise_plugins.support.json_values import json_value

# Control characters but the tab, marks that reverse the direction of what follows, and lone surrogates.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_BREAKS = re.compile("[\r\n]+")
# JSON allows these unescaped, but terminals act on some and line splitters on others.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
#: Plain text, or pieces of text that each have a style of rich's, such as "bold".
Cell = str | list[tuple[str, str]]


def escape(character: re.Match[str]) -> str:
    """The matched character as Python would escape it."""
    return character[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """`text` on one line, with anything a terminal would act on written as an escape."""
    return _CONTROLS.sub(escape, text)


def sentence_line(sentence: str, stream: TextIO | None = None) -> str:
    """A sentence as one line of output. Only a terminal needs its control characters escaped."""
    line = _LINE_BREAKS.sub(" ", sentence)
    return printable(line) if (stream or sys.stdout).isatty() else line


def json_line(value: Any) -> str:
    """One line of JSON, with other scripts left readable."""
    text = json.dumps(json_value(value), ensure_ascii=False)
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def table(
    rows: Iterable[Sequence[Cell]],
    align: str,
    *,
    gap: int = 2,
    width: int | None = None,
    colour: bool = False,
    markdown: bool = False,
) -> str:
    """Rows in padded columns, with `<` or `>` in `align` for each. Cells are text, never markup.

    The last column wraps to fit `width`, if one is given. In `markdown`, the first row is the header.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.MARKDOWN, show_header=False) if markdown else Table.grid(padding=(0, gap, 0, 0))
    for number, side in enumerate(align, 1):
        grid.add_column(
            justify="right" if side == ">" else "left", overflow="fold", no_wrap=number < len(align)
        )
    for number, row in enumerate(rows):
        cells = ([(cell, "")] if isinstance(cell, str) else cell for cell in row)
        pieces = ([(printable(text).expandtabs(1), style) for text, style in cell] for cell in cells)
        grid.add_row(*(Text.assemble(*cell) for cell in pieces), end_section=number == 0)
    console = Console(width=width or 10**9, color_system="standard" if colour else None, force_terminal=False)
    with console.capture() as captured:
        console.print(grid)
    # A space at the end of a line may stand before the code that ends its style.
    lines = captured.get().replace(" \x1b[0m", "\x1b[0m ").split("\n")
    return "\n".join(line.rstrip(" ") for line in lines).strip("\n")


def show(text: str) -> None:
    """Print a result. Pipes and files get UTF-8, whatever the locale, as the readers expect."""
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding.lower() != "utf-8":
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    print(text, flush=True)


def tell(message: str) -> None:
    """Print one line for the user, above any progress bar."""
    tqdm.write(f"pairwise: {printable(message)}", file=sys.stderr)


def warn(*messages: str) -> None:
    """Print each message as a warning."""
    for message in messages:
        tell(f"warning: {message}")


def progress(items: Iterable[Any] | None = None, total: int | None = None) -> "tqdm[Any]":
    """A bar that counts paragraphs, shown only in a terminal and only while it runs."""
    return tqdm(items, total=total, unit="paragraph", disable=None, leave=False)


class LogHandler(logging.Handler):
    """Shows the library's log through `tell`."""

    def emit(self, record: logging.LogRecord) -> None:
        """Print the record."""
        (warn if record.levelno >= logging.WARNING else tell)(record.getMessage())

"""Where `order` and `score` put their results, and in which form."""

import argparse
import sys
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack

from pairwise_plugins.cli.arguments import add_overwrite_argument
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.inputs import files_read
from pairwise_plugins.support.outputs import check_outputs, open_output, open_outputs
from pairwise_plugins.views.spreadsheet import Cells, Sheet
from pairwise_plugins.views.terminal import printable, show, warn

_FORMS = {"json": (".jsonl", ".ndjson", ".json"), "csv": (".csv",)}
# A spreadsheet would split plain text at its tabs and run a line that starts with =; a browser obeys tags.
_OTHER_SUFFIXES = (".tsv", ".xlsx", ".xls", ".parquet", ".html", ".htm")


def add_result_arguments(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    """The flags that `Results` reads, but for `--report`. Other forms go in the group that is returned."""
    parser.add_argument("--output", metavar="FILE", help="write the results here, once they are complete")
    add_overwrite_argument(parser)
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="print a JSON object for each paragraph")
    forms.add_argument("--csv", action="store_true", help="print a table that is safe in a spreadsheet")
    return forms


class Results:
    """`--output` and `--report`, checked. `form` is "json", "csv", or None for text."""

    def __init__(self, arguments: argparse.Namespace, *, plain: bool = False) -> None:
        output = None if arguments.output == "-" else arguments.output
        self._names = {"output": output, "report": arguments.report}
        check_outputs(
            self._names, files_read([arguments.file], [arguments.model]), overwrite=arguments.overwrite
        )
        self.to_file = output is not None
        name = "" if plain or output is None else output.lower().removesuffix(".gz")
        flagged = (form for form in _FORMS if getattr(arguments, form))
        named = (form for form, suffixes in _FORMS.items() if name.endswith(suffixes))
        self.form = next(flagged, None) or next(named, None)
        if self.form is None and name.endswith(_OTHER_SUFFIXES):
            raise OptionError(
                f"--output writes CSV, text or JSON lines, which {output} would not be taken for; "
                "name a .txt file, or a .csv or .jsonl file to keep the other fields"
            )

    def of_nothing(self) -> None:
        """Report an empty input. Most often the command before this one in a pipe has failed."""
        if any(self._names.values()):
            raise InputError("the input has no paragraphs, so no file was written")
        warn("the input has no paragraphs")

    def open(self, stack: ExitStack) -> None:
        """The files are complete, and replace any old ones, when `stack` closes without an error."""
        output, self.page = open_outputs(stack, self._names.values())
        self.stream = output or sys.stdout
        if self.form == "csv":
            spool = tempfile.TemporaryFile("w+", encoding="utf-8")  # noqa: SIM115 (the stack closes it)
            self._sheet = Sheet(stack.enter_context(spool))
            self.stream = output or stack.enter_context(open_output("-"))
            stack.push(lambda error, *_: None if error else self._write_sheet())

    def line(self, text: str) -> None:
        """Write text and a line end."""
        if self.to_file:
            self.stream.write(text + "\n")
        else:
            show(text)

    def rows(self, rows: Iterable[Cells]) -> None:
        """Add to the table."""
        for row in rows:
            self._sheet.add(row)

    def document(self, text: str, encoding: str) -> None:
        """Write a part of a document as it was read, with its own line ends and encoding."""
        if self.stream.isatty():
            self.stream.write(
                "\n".join(map(printable, text.lstrip("\ufeff").replace("\r\n", "\n").split("\n")))
            )
        else:
            self.stream.buffer.write(_encoded(text, encoding))
        self.stream.flush()

    def _write_sheet(self) -> None:
        if not self.stream.isatty():
            self.stream.write("\ufeff")  # or Excel would not take it for UTF-8
        self._sheet.write(self.stream)


def _encoded(text: str, encoding: str) -> bytes:
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        raise InputError(f"the new sentence cannot be written in the file's encoding, {encoding}") from None

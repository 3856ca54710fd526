"""A text or a Markdown page that is ordered by a unit, and can be written back with every other byte kept."""

import codecs
import io
import re
from bisect import bisect
from dataclasses import replace
from functools import partial
from typing import IO

from pairwise_plugins.data.encodings import find_encoding
from pairwise_plugins.data.lines import decode_lines, line_fault
from pairwise_plugins.data.records import Reading, Records, to_records
from pairwise_plugins.errors import InputError
from pairwise_plugins.text.layout import Layout, Span
from pairwise_plugins.text.limits import MAX_LINE_BYTES
from pairwise_plugins.text.markdown_syntax import has_structure
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.units import find_parts


def read(stream: IO[bytes], reading: Reading, unit: str, *, markdown: bool | None) -> Records:
    """A paragraph for each set of two units or more. Their layouts together hold the whole file.

    With `markdown` at None, the text itself tells.
    """
    source, encoding = _source(stream, reading)
    markdown = has_structure(source) if markdown is None else markdown
    try:
        parts = [part for part in find_parts(source, unit, reading.language, markdown=markdown) if part[1:]]
    except InputError as error:
        raise InputError(f"{reading.name}: {error}") from None
    breaks = [found.start() for found in re.finditer(r"\r\n?|\n", source)]
    ends = [*(part[-1].end for part in parts[:-1]), len(source)]

    def build(part: list[Span], line: int, start: int, end: int) -> Paragraph:
        layout = replace(Layout.of(source, part, unit, start, end), encoding=encoding)
        return Paragraph(tuple(span.text for span in part), f"{reading.id_prefix}line {line}", layout=layout)

    lines = [bisect(breaks, part[0].start) + 1 for part in parts] or [1]
    found = zip(parts or [[]], lines, [0, *ends], ends, strict=False)
    return to_records(((one[1], partial(build, *one)) for one in found), lambda built: built())


def _source(stream: IO[bytes], reading: Reading) -> tuple[str, str]:
    """The file's text, with its line ends and any byte-order mark, and its encoding."""
    data = stream.read(MAX_LINE_BYTES + 1)
    if len(data) > MAX_LINE_BYTES:
        raise InputError(
            f"{reading.name} is above the limit of 16 MiB for --unit; split it into shorter ones"
        )
    for fault in filter(None, map(line_fault, decode_lines(data, io.BytesIO(data), reading))):
        raise reading.error(fault.line, fault)
    encoding = find_encoding(data, reading).removesuffix("-sig")
    # These codecs would drop the mark and the byte order, or write a mark before every part.
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    return data.decode(encoding), encoding

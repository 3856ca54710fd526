"""A file of plain text or Markdown as a `Document`, which can be written back with every other byte kept."""

import codecs
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from pairwise_plugins.data.encodings import find_encoding
from pairwise_plugins.data.formats.plain_text import sound_text
from pairwise_plugins.data.lines import Line, Lines, line_fault
from pairwise_plugins.data.records import Reading, Records, to_records
from pairwise_plugins.data.streams import START_BYTES
from pairwise_plugins.errors import InputError
from pairwise_plugins.reading.lists import starts_with_marker
from pairwise_plugins.reading.markdown_syntax import has_structure
from pairwise_plugins.reading.plain_blocks import plain_blocks
from pairwise_plugins.reading.units import paragraph_of, read_document
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.document import Group
from pairwise_plugins.text.limits import FILE_LIMITS, MAX_LINE_BYTES

_LINE_END = re.compile(r"\r\n?|\n")


def read(lines: Lines, content: Callable[[], bytes], reading: Reading, *, markdown: bool | None) -> Records:
    """A paragraph for each group. Their documents together hold the whole file.

    `content` gives the file's bytes once `lines` has been read. With `markdown` at None, the text tells.
    """
    for _ in checked_lines(lines, reading):
        pass
    advice = f"{spell('format', 'text')} orders the lines"
    return read_text(*_decoded(content(), reading), reading, markdown=markdown, advice=advice)


def checked_lines(lines: Lines, reading: Reading) -> Iterator[str]:
    """The lines of a file that is read whole. A fault in any stops them, and so does the limit on size."""
    size = 0
    for number, line in lines:
        if fault := line_fault((number, line)):
            raise reading.error(number, fault)
        size += len(line) + 1
        if size > MAX_LINE_BYTES:
            formats = f"{spell('format', 'text')} or {spell('format', 'prose')}"
            raise reading.error(number, f"a document has a limit of 16 MiB; for a corpus, pass {formats}")
        yield line


def read_text(source: str, encoding: str, reading: Reading, *, markdown: bool | None, advice: str) -> Records:
    """`read`, for text in memory that is to be written in `encoding`. `advice` is for one with no units."""
    unit = reading.text_unit
    try:
        document = read_document(source, unit, reading.language, markdown=markdown, limits=FILE_LIMITS)
    except InputError as error:
        raise InputError(f"{reading.name}: {error}") from None
    groups = document.groups if unit is None else _without_lone_units(document.groups)
    if unit is None and not groups:
        reading.warn(f"found no prose and no list; {advice}")

    def numbered_parts() -> Iterator[tuple[int, Any]]:
        line = 1
        for part in replace(document, groups=groups, encoding=encoding).parts():
            start = part.spans[0].start if part.groups else 0
            first = line + len(_LINE_END.findall(part.source, 0, start))
            yield first, (part, None if unit is None else f"{reading.id_prefix}line {first}")
            line += len(_LINE_END.findall(part.source))

    return to_records(numbered_parts(), lambda found: paragraph_of(*found))


def _without_lone_units(groups: Sequence[Group]) -> tuple[Group, ...]:
    """The groups that have an order. A section that ended in a lone unit now ends in the group before."""
    kept: list[Group] = []
    for group in groups:
        if len(group.spans) > 1:
            kept.append(group)
        elif kept and not group.has_sequel:
            kept[-1] = replace(kept[-1], has_sequel=False)
    return tuple(kept)


def has_separate_paragraphs(head: list[Line], reading: Reading) -> bool:
    """Whether each paragraph of these lines is a group that can be read without the others."""
    text = sound_text(head)
    if has_structure(text):
        return False
    try:
        groups = read_document(text, None, reading.language, limits=FILE_LIMITS).groups
    except InputError:
        return False
    # A lone sentence or a lone item may be the first of a list that has blank lines.
    whole = sum(
        len(group.spans) > 1 and (group.unit != "sentence" or not starts_with_marker(group.spans[0].text))
        for group in groups
    )
    return len(groups) == sum(1 for _ in plain_blocks(text)) and 2 * whole > len(groups)


def _decoded(data: bytes, reading: Reading) -> tuple[str, str]:
    """The file's text, with its line ends and any byte-order mark, and its encoding."""
    encoding = find_encoding(data[:START_BYTES], reading).removesuffix("-sig")
    # These codecs would drop the mark and the byte order, or write a mark before every part.
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    return data.decode(encoding), encoding

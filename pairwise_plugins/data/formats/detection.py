"""The formats of files, and telling them apart."""

import re
from collections.abc import Callable
from contextlib import closing
from itertools import dropwhile, islice
from pathlib import Path

from pairwise_plugins.data.formats.btsort_pairs import looks_like_pairs, read_pairs
from pairwise_plugins.data.formats.conllu import looks_like_conllu, read_conllu
from pairwise_plugins.data.formats.json_files import json_format, read_json, read_json_lines
from pairwise_plugins.data.formats.logeswaran import is_split_list, read_split_list
from pairwise_plugins.data.formats.plain_text import (
    EOS,
    read_eos_lines,
    read_prose,
    read_prose_lines,
    read_text,
    split_at_markers,
    text_format,
)
from pairwise_plugins.data.formats.table_shape import looks_like_table
from pairwise_plugins.data.formats.tables import read_csv, read_tsv
from pairwise_plugins.data.lines import Line, Lines, read_lines, take_head, whole_lines
from pairwise_plugins.data.records import Reading, Records
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath

READERS: dict[str, Callable[[Lines, Reading], Records]] = {
    "jsonl": read_json_lines,
    "json": read_json,
    "text": read_text,
    "prose": read_prose,
    "prose-lines": read_prose_lines,
    "csv": read_csv,
    "tsv": read_tsv,
    "eos": read_eos_lines,
    "conllu": read_conllu,
    "btsort": read_pairs,
    "logeswaran": read_split_list,
}
_WITH_COLUMNS = ("jsonl", "json", "csv", "tsv")
_FENCE = re.compile(r"```\w* *")
_JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}


def file_records(source: StrPath, format: str | None, reading: Reading) -> Records:
    """The records of a file in the given format, or else in the one that it shows."""
    with closing(read_lines(source, reading)) as pieces:
        head, lines = take_head(dropwhile(lambda item: not item[1].strip(), pieces))
        if head and _FENCE.fullmatch(head[0][1]):  # pasted from a page of Markdown
            unfenced = (line for line in islice(lines, 1, None) if line[1].strip() != "```")
            head, lines = take_head(dropwhile(lambda item: not item[1].strip(), unfenced))
        if not head:
            return
        reading.detected = format is None
        format = format or _detect(head, reading)
        if reading.names_columns and format not in _WITH_COLUMNS:
            raise OptionError(f"{reading.name} is read as {format}, which has no columns to name")
        yield from READERS[format](lines if format == "json" else whole_lines(lines), reading)


def _detect(head: list[Line], reading: Reading) -> str:
    suffix = Path(reading.name.lower().removesuffix(".gz")).suffix
    if is_split_list(Path(reading.name).expanduser()):
        return "logeswaran"
    if found := json_format(head, suffix in _JSON_SUFFIXES):
        return found
    if reading.names_columns or reading.delimiter or reading.header is not None:
        return "csv"
    if looks_like_conllu(head):
        return "conllu"
    if looks_like_pairs(head):
        return "btsort"
    if marked := [(number, line) for number, line in head if EOS.search(line)]:
        return _with_markers(marked, head, reading)
    if looks_like_table(head, reading) or suffix in (".csv", ".tsv"):
        return "csv"
    return text_format(head, reading)


def _with_markers(marked: list[Line], head: list[Line], reading: Reading) -> str:
    is_typical = 2 * len(marked) > sum(bool(line.strip()) for _, line in head)
    has_columns = all(any("\t" in part for part in split_at_markers(line)) for _, line in marked)
    has_header = marked[0] != head[0] and looks_like_table(head, reading)
    if is_typical and not has_columns and not has_header:
        return "eos"
    raise reading.error(
        marked[0][0],
        "cannot tell what <eos> means here; pass --format eos if each line is a paragraph and nothing "
        "else, --format text if each is a sentence, or --columns with the column that holds the paragraphs",
    )

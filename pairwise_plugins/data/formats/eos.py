"""A paragraph a line, with `<eos>` between its sentences, as in BERSON's, NAON's and NSEG's files."""

import re

from pairwise_plugins.data.formats.table_shape import looks_like_table
from pairwise_plugins.data.lines import Line, Lines, checked, non_blank
from pairwise_plugins.data.records import Reading, Records, to_records
from pairwise_plugins.reading.splitting import EOS, split_at_markers
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph

_PREDICTION = re.compile(r"\s*[0-9][0-9 ]*\|\|\|[0-9 ]*[0-9]\s*")


def detect(head: list[Line], reading: Reading) -> bool:
    """Whether the lines have the marker. If it might mean something else, the error names the options."""
    if number := next((number for number, line in head if _PREDICTION.fullmatch(line)), None):
        raise reading.error(
            number,
            "this is a line of BERSON's output_order.txt, which holds predicted orders and no sentences; "
            "give the corpus that it was made from, such as test.tsv",
        )
    marked = [(number, line) for number, line in head if EOS.search(line)]
    if marked and (
        2 * len(marked) <= len(list(non_blank(head)))
        or all(any("\t" in part for part in split_at_markers(line)) for _, line in marked)
        or (marked[0] != head[0] and looks_like_table(head, reading))
    ):
        raise reading.error(
            marked[0][0],
            f"cannot tell what <eos> means here; pass {spell('format', 'eos')} if each line is a paragraph "
            f"and nothing else, {spell('format', 'text')} if each is a sentence, or {spell('columns')} with "
            "the column of paragraphs",
        )
    return bool(marked)


def read(lines: Lines, reading: Reading) -> Records:
    """A paragraph for each line."""
    return to_records(
        ((line[0], line) for line in non_blank(lines)),
        lambda line: Paragraph(split_at_markers(checked(line))),
    )

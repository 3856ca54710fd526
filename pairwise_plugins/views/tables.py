"""Tables of results, written as Markdown, LaTeX or CSV. Text from a user stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.views.escaping import latex_text, markdown_text, spreadsheet_text

BEST, BETTER, WORSE = "*", "\u2191", "\u2193"
_MARKS_IN_LATEX = {BEST: "*", BETTER: r"\uparrow", WORSE: r"\downarrow"}
# A table with more figures than this in a row spans both columns of a page.
_FIGURES_IN_A_COLUMN = 6


@dataclass(frozen=True)
class Number:
    """A value of `metric`, with what is shown beside it. A `signed` one is a difference."""

    metric: str
    value: float
    interval: tuple[float, float] | None = None
    signed: bool = False
    sd: float | None = None
    bold: bool = False
    mark: str = ""

    def figure(self, value: float) -> str:
        """`value` in this metric's unit."""
        scale = METRICS[self.metric].scale
        digits = 3 if scale == 1 else 1
        return f"{scale * value:+.{digits + 1}f}" if self.signed else f"{scale * value:z.{digits}f}"

    def __str__(self) -> str:
        """As Markdown."""
        text = f"**{self.figure(self.value)}**" if self.bold else self.figure(self.value)
        text += markdown_text(self.mark)
        if self.sd is not None:
            text += f" \u00b1 {self.figure(self.sd)}"
        if self.interval:
            text += f" [{', '.join(map(self.figure, self.interval))}]"
        return text


Entry = str | Number


@dataclass(frozen=True)
class Table:
    """Rows of entries under a header.

    Attributes:
        title: Heads a Markdown file, and starts the caption in LaTeX.
        caption: Stands above the table in Markdown, and `notes` below it.
        groups: If given, a heading above each of `header`. Equal neighbours are joined.
        rows_apart: How many of the first rows a rule sets apart.
        label: For LaTeX's \\ref.
        facts: What the caption says, as columns for a CSV file.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    title: str = ""
    caption: str = ""
    notes: Sequence[str] = ()
    groups: Sequence[str] = ()
    rows_apart: int = 0
    label: str | None = None
    facts: dict[str, str] = field(default_factory=dict)


def check_label(label: str | None, where: str) -> None:
    """Refuse what would break LaTeX's \\label, which cannot be escaped."""
    if label is not None and not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise OptionError(f"{where} may hold only letters, digits and :./-_, not {label!r}")


def sentence(text: str) -> str:
    """`text` with a full stop, unless it is empty or has an ending."""
    return text if not text or text.endswith((".", "!", "?")) else f"{text}."


def markdown(table: Table) -> str:
    """The caption, the table and its notes."""
    header = table.header
    if table.groups:
        header = [f"{group} {name}".strip() for group, name in zip(table.groups, header, strict=True)]
    lines = []
    for row in (header, *table.rows):
        entries = (markdown_text(entry) if isinstance(entry, str) else str(entry) for entry in row)
        lines.append(f"| {' | '.join(entries)} |")
    lines.insert(1, "|" + "---|" * len(header))
    parts = [markdown_text(table.caption), "\n".join(lines), markdown_text(" ".join(table.notes))]
    return "\n\n".join(filter(None, parts))


def _markdown_file(tables: Sequence[Table]) -> str:
    parts = [markdown(table) for table in tables]
    if title := tables[0].title:
        parts.insert(0, f"# {markdown_text(title)}")
    return "\n\n".join(parts) + "\n"


def _latex_file(tables: Sequence[Table]) -> str:
    lines = [r"% Needs \usepackage{booktabs,graphicx}, and LuaLaTeX or XeLaTeX for text in other scripts."]
    for table in tables:
        lines += _latex_float(table)
    return "\n".join(lines) + "\n"


def _latex_float(table: Table) -> list[str]:
    """A float with booktabs' rules, shrunk to the line if need be."""
    body = [
        " & ".join([latex_text(str(name)), *map(_latex_entry, rest)]) + r" \\" for name, *rest in table.rows
    ]
    if 0 < table.rows_apart < len(body):
        body.insert(table.rows_apart, r"\midrule")
    columns = len(table.header) - 1
    numbers = [entry for row in table.rows for entry in row if isinstance(entry, Number)]
    has_spread = any(number.sd is not None or number.interval for number in numbers)
    figures = 2 * columns if has_spread else columns
    environment = "table*" if figures > _FIGURES_IN_A_COLUMN else "table"
    # LaTeX numbers its tables itself.
    title = re.sub(r"^Table \d+: (.)", lambda found: found[1].upper(), table.title)
    lines = [
        rf"\begin{{{environment}}}[tp]\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{' r@{}l' * columns}}}",
        r"\toprule",
        *_latex_header(table),
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{latex_text(' '.join([sentence(title), table.caption, *table.notes]))}}}",
    ]
    if table.label:
        lines.append(rf"\label{{{table.label}}}")
    return [*lines, rf"\end{{{environment}}}"]


def _latex_header(table: Table) -> list[str]:
    lines = []
    if any(table.groups):
        headings, rules, start = [], [], 2
        for name, members in groupby(table.groups[1:]):
            width = 2 * len(list(members))
            headings.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(name)}}}")
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
            start += width
        lines += [rf"& {' & '.join(headings)} \\", " ".join(rules)]
    first, *names = (latex_text(re.sub(r"\btau\b", "\u03c4", name)) for name in table.header)
    return [*lines, " & ".join([first, *(rf"\multicolumn{{2}}{{c}}{{{name}}}" for name in names)]) + r" \\"]


def _latex_entry(entry: Entry) -> str:
    """Two columns, so that the digits line up whatever follows them."""
    if isinstance(entry, str):
        return "-- &" if entry == "-" else f"{latex_text(entry)} &"
    figure = entry.figure(entry.value)
    text = rf"$\mathbf{{{figure}}}$ & " if entry.bold else f"${figure}$ & "
    if entry.mark:
        text += f"$^{{{_MARKS_IN_LATEX[entry.mark]}}}$"
    if entry.sd is not None:
        text += rf"\,{{\scriptsize${{\pm}}{entry.figure(entry.sd)}$}}"
    if entry.interval:
        text += rf"\,{{\scriptsize$[{', '.join(map(entry.figure, entry.interval))}]$}}"
    return text.rstrip()


def _csv_file(tables: Sequence[Table]) -> str:
    """All the tables under one header. An interval's ends get columns of their own."""
    records = []
    for table in tables:
        for row in table.rows:
            record = dict(table.facts)
            for name, entry in zip(table.header, row, strict=True):
                record |= zip((name, f"{name} low", f"{name} high"), _csv_values(entry), strict=False)
            records.append(record)
    names = [name for table in tables for name in table.facts]
    for name in (name for table in tables for name in table.header):
        names.append(name)
        if any(f"{name} low" in record for record in records):
            names += [f"{name} low", f"{name} high"]
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(dict.fromkeys(names)), lineterminator="\n")
    writer.writerow({name: spreadsheet_text(name) for name in names})
    writer.writerows(records)
    return stream.getvalue()


def _csv_values(entry: Entry) -> list[str]:
    if isinstance(entry, str):
        return [spreadsheet_text(entry)]
    return [f"{METRICS[entry.metric].scale * value:.5f}" for value in (entry.value, *(entry.interval or ()))]


#: Writers by file ending.
TABLE_FORMATS: dict[str, Callable[[Sequence[Table]], str]] = {
    "md": _markdown_file,
    "tex": _latex_file,
    "csv": _csv_file,
}

"""One table, written as Markdown, LaTeX or CSV. Text from a config stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.views.escaping import latex_text, markdown_text, spreadsheet_text


@dataclass(frozen=True)
class Number:
    """A value of `metric`, with its interval if it has one."""

    metric: str
    value: float
    interval: tuple[float, float] | None = None
    signed: bool = False

    def figures(self, extra_digits: int = 0) -> list[str]:
        """The value, then the interval's ends."""
        scale = METRICS[self.metric].scale
        digits = 3 if scale == 1 else 1
        style = f"{'+' if self.signed else ''}.{digits + self.signed + extra_digits}f"
        return [format(scale * value, style) for value in (self.value, *(self.interval or ()))]

    def __str__(self) -> str:
        value, *ends = self.figures()
        return f"{value} [{', '.join(ends)}]" if ends else value


Entry = str | Number


@dataclass
class Table:
    """`facts` are what the caption says, as columns for a CSV file."""

    caption: str
    header: list[str]
    rows: list[list[Entry]]
    notes: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)


def markdown(table: Table) -> str:
    """The caption, the table and its notes."""
    rows: list[Sequence[Entry]] = [table.header, *table.rows]
    cells = [[markdown_text(item) if isinstance(item, str) else str(item) for item in row] for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in cells]
    lines.insert(1, "|" + "---|" * len(table.header))
    parts = [markdown_text(table.caption), "\n".join(lines), markdown_text(" ".join(table.notes))]
    return "\n\n".join(filter(None, parts))


def _latex_text(entry: Entry) -> str:
    if isinstance(entry, str):
        return latex_text(entry)
    value, *ends = entry.figures()
    return f"${value}$" + (f" {{\\scriptsize $[{', '.join(ends)}]$}}" if ends else "")


def latex(title: str, tables: Sequence[Table]) -> str:
    """A float for each table, shrunk to the page if need be."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}, and LuaLaTeX or XeLaTeX for text in other scripts."]
    for table in tables:
        rows: list[Sequence[Entry]] = [table.header, *table.rows]
        header, *body = (" & ".join(map(_latex_text, row)) + r" \\" for row in rows)
        # LaTeX numbers its tables itself.
        caption = " ".join(
            [re.sub(r"^Table \d+: ", "", title).rstrip(".") + ".", table.caption, *table.notes]
        )
        lines += [
            r"\begin{table}[htbp]\centering",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            rf"\caption{{{_latex_text(caption[:1].upper() + caption[1:])}}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def comma_separated(_title: str, tables: Sequence[Table]) -> str:
    """All the tables under one header. An interval's ends get columns of their own."""
    records = []
    for table in tables:
        for row in table.rows:
            record = dict(table.facts)
            for name, entry in zip(table.header, row, strict=True):
                values = [spreadsheet_text(entry)] if isinstance(entry, str) else entry.figures(2)
                record |= zip((name, f"{name} low", f"{name} high"), values, strict=False)
            records.append(record)
    names = [*dict.fromkeys(name for table in tables for name in table.facts)]
    for name in dict.fromkeys(name for table in tables for name in table.header):
        has_interval = any(f"{name} low" in record for record in records)
        names += [name, f"{name} low", f"{name} high"] if has_interval else [name]
    stream = io.StringIO()
    writer = csv.DictWriter(stream, list(dict.fromkeys(names)), lineterminator="\n")
    writer.writerow({name: spreadsheet_text(name) for name in names})
    writer.writerows(records)
    return stream.getvalue()


def _markdown_file(title: str, tables: Sequence[Table]) -> str:
    return "\n\n".join([f"# {markdown_text(title)}", *map(markdown, tables)]) + "\n"


#: Writers by file ending, given a title and a table for each corpus.
FORMATS: dict[str, Callable[[str, Sequence[Table]], str]] = {
    "md": _markdown_file,
    "tex": latex,
    "csv": comma_separated,
}

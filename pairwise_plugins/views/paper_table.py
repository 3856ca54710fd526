"""One table for a paper: systems as rows, corpora as groups of columns, as LaTeX, Markdown or CSV."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.comparison import beaten
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.evaluation.significance import ALPHA
from pairwise_plugins.views.escaping import latex_text, markdown_text, spreadsheet_text

SPREADS = ("sd", "interval", "none")
BEST, BETTER, WORSE = "*", "\u2191", "\u2193"
_IN_LATEX = {BEST: "*", BETTER: r"\uparrow", WORSE: r"\downarrow"}


@dataclass(frozen=True)
class Column:
    """A metric on a corpus. `compared` is from `compare_scores`; `texts` fill the rows that it lacks."""

    group: str
    metric: str
    compared: Mapping[str, Any] | None
    texts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class PaperTable:
    """`rows` maps each system's key to its name. `published` rows stand apart, and are never bold."""

    rows: Mapping[str, str]
    columns: Sequence[Column]
    caption: str = ""
    label: str | None = None
    spread: str = "sd"
    against: str | None = None
    notes: Sequence[str] = ()
    published: Sequence[str] = ()


class _Cell(NamedTuple):
    figure: str
    is_number: bool = False
    is_best: bool = False
    mark: str = ""
    sd: str = ""
    interval: str = ""


def check_label(label: str | None, where: str) -> None:
    """Refuse what would break LaTeX's \\label, which cannot be escaped."""
    if label is not None and not re.fullmatch(r"[\w:./-]+", label, re.ASCII):
        raise OptionError(f"{where} may hold only letters, digits and :./-_, not {label!r}")


def _figure(metric: str, value: float) -> str:
    scale = METRICS[metric].scale
    return f"{scale * value:z.{3 if scale == 1 else 1}f}"


def _cell(table: PaperTable, column: Column, row: str) -> _Cell:
    scores = column.compared["scores"] if column.compared else {}
    if column.compared is None or row not in scores:
        return _Cell(column.texts.get(row, "-"))
    score, metric = scores[row], column.metric
    wins, others = beaten(column.compared["tests"], metric), [other for other in scores if other != row]
    if table.against is None:
        mark = BEST * (bool(others) and all((row, other) in wins for other in others))
    else:
        mark = BETTER * ((row, table.against) in wins) + WORSE * ((table.against, row) in wins)
    figure = _figure(metric, score["mean"])
    # Figures that print alike are bold alike.
    best = max((one["mean"] for one in scores.values()), key=lambda mean: METRICS[metric].direction * mean)
    sd = _figure(metric, score["seed_sd"]) if table.spread == "sd" and score["seed_sd"] is not None else ""
    bounds = [_figure(metric, score[end]) for end in ("low", "high") if table.spread == "interval"]
    return _Cell(figure, True, bool(others) and figure == _figure(metric, best), mark, sd, ", ".join(bounds))


def _cells(table: PaperTable) -> dict[str, list[_Cell]]:
    return {row: [_cell(table, column, row) for column in table.columns] for row in table.rows}


def _caption(table: PaperTable, arrows: Mapping[str, str]) -> str:
    """The user's caption, then what a reader needs to know of the figures."""
    cells = [cell for row in _cells(table).values() for cell in row]
    compared = [column.compared for column in table.columns if column.compared]
    seeds = sorted({score["seeds"] for one in compared for score in one["scores"].values()} - {1})
    parts = [table.caption if re.search(r"^$|[.!?]$", table.caption) else f"{table.caption}."]
    if seeds:
        count = " to ".join(map(str, dict.fromkeys((seeds[0], seeds[-1]))))
        shown = "Mean \\(\\pm\\) standard deviation" if table.spread == "sd" else "Means"
        parts.append(f"{shown} over {count} seeds, for the systems that have several.")
    parts += ["Brackets hold 95% intervals."] * (table.spread == "interval")
    parts += ["The best in each column is bold."] * any(cell.is_best for cell in cells)
    if any(one["tests"] for one in compared):
        test = f"paired bootstrap over paragraphs{' and seeds' * bool(seeds)}, Holm-corrected in each column"
        test = f"(\\(p < {ALPHA}\\); {test})."
        if table.against is None:
            parts.append(f"{arrows[BEST]}: better than every other system {test}")
        else:
            baseline = table.rows.get(table.against, table.against)
            parts.append(f"{arrows[BETTER]}, {arrows[WORSE]}: better or worse than {baseline} {test}")
    return " ".join(filter(None, [*parts, *table.notes]))


def _groups(table: PaperTable) -> list[tuple[str, int]]:
    """Each group with its number of columns. A group ends where a metric comes again."""
    groups: list[tuple[str, list[str]]] = []
    for column in table.columns:
        if not groups or groups[-1][0] != column.group or column.metric in groups[-1][1]:
            groups.append((column.group, []))
        groups[-1][1].append(column.metric)
    return [(name, len(metrics)) for name, metrics in groups]


def _latex_cell(cell: _Cell) -> str:
    """Two columns, so that the digits line up whatever follows them."""
    if not cell.is_number:
        return ("--" if cell.figure == "-" else latex_text(cell.figure)) + " &"
    figure = rf"$\mathbf{{{cell.figure}}}$" if cell.is_best else f"${cell.figure}$"
    rest = f"$^{{{_IN_LATEX[cell.mark]}}}$" if cell.mark else ""
    rest += rf"\,{{\scriptsize${{\pm}}{cell.sd}$}}" if cell.sd else ""
    rest += rf"\,{{\scriptsize$[{cell.interval}]$}}" if cell.interval else ""
    return f"{figure} & {rest}".rstrip()


def latex(table: PaperTable) -> str:
    """A float with booktabs' rules, shrunk to the line if need be. A wide one spans a page's columns."""
    lines = []
    if any(column.group for column in table.columns):
        heads, rules, start = [], [], 2
        for name, count in _groups(table):
            heads.append(rf"\multicolumn{{{2 * count}}}{{c}}{{{latex_text(name)}}}")
            rules.append(rf"\cmidrule(lr){{{start}-{start + 2 * count - 1}}}")
            start += 2 * count
        lines += [f"& {' & '.join(heads)} \\\\", " ".join(rules)]
    names = (latex_text(METRICS[column.metric].label).replace("tau", r"$\tau$") for column in table.columns)
    lines += [" & ".join(["System", *(rf"\multicolumn{{2}}{{c}}{{{name}}}" for name in names)]) + r" \\"]
    section = None
    for row, cells in _cells(table).items():
        lines += [r"\midrule"] * (section != (section := row in table.published))
        lines.append(" & ".join([latex_text(table.rows[row]), *map(_latex_cell, cells)]) + r" \\")
    has_spread = any(cell.sd or cell.interval for cells in _cells(table).values() for cell in cells)
    float_ = "table*" if len(table.columns) * (1 + has_spread) > 6 else "table"
    caption = _caption(table, {mark: f"\\({symbol}\\)" for mark, symbol in _IN_LATEX.items()})
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}, and LuaLaTeX or XeLaTeX for text in other scripts.",
        rf"\begin{{{float_}}}[t]\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{' r@{}l' * len(table.columns)}}}",
        *(r"\toprule", *lines, r"\bottomrule", r"\end{tabular}}"),
        rf"\caption{{{latex_text(caption)}}}",
        *([rf"\label{{{table.label}}}"] if table.label else []),
        rf"\end{{{float_}}}",
    ]
    return "\n".join(lines) + "\n"


def _heading(column: Column) -> str:
    return f"{column.group} {METRICS[column.metric].label}".strip()


def _markdown_cell(cell: _Cell) -> str:
    figure = cell.figure if cell.is_number else markdown_text(cell.figure)
    text = (f"**{figure}**" if cell.is_best else figure) + markdown_text(cell.mark)
    return text + f" \u00b1 {cell.sd}" * bool(cell.sd) + f" [{cell.interval}]" * bool(cell.interval)


def markdown(table: PaperTable) -> str:
    """The table and its caption."""
    rows = [["System", *(markdown_text(_heading(column)) for column in table.columns)]]
    rows += [
        [markdown_text(table.rows[row]), *map(_markdown_cell, cells)] for row, cells in _cells(table).items()
    ]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|" + "---|" * len(rows[0]))
    caption = _caption(table, {mark: mark for mark in _IN_LATEX})
    caption = caption.replace("\\(\\pm\\)", "\u00b1").replace(f"\\(p < {ALPHA}\\)", f"p < {ALPHA}")
    return "\n".join([*lines, "", markdown_text(caption)]) + "\n"


def comma_separated(table: PaperTable) -> str:
    """A row for each system, corpus and metric, with every statistic whatever the table's `spread`."""
    stream, statistics = io.StringIO(), ("mean", "seed_sd", "low", "high")
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(["system", "corpus", "metric", *statistics, "seeds", "best", "mark", "text"])
    for row, cells in _cells(table).items():
        for column, cell in zip(table.columns, cells, strict=True):
            score = column.compared["scores"][row] if column.compared and cell.is_number else {}
            scale = METRICS[column.metric].scale
            figures = ["" if score.get(name) is None else f"{scale * score[name]:.5f}" for name in statistics]
            names = map(spreadsheet_text, (table.rows[row], column.group, column.metric))
            text = "" if cell.is_number else spreadsheet_text(cell.figure)
            writer.writerow([*names, *figures, score.get("seeds", ""), int(cell.is_best), cell.mark, text])
    return stream.getvalue()


#: Writers by file ending.
PAPER_FORMATS: dict[str, Callable[[PaperTable], str]] = {"md": markdown, "tex": latex, "csv": comma_separated}

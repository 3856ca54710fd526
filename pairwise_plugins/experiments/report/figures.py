"""The paper's figures: one metric across its pair models, ours beside the published."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pairwise_plugins.errors import import_extra
from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.experiments.entries import System
from pairwise_plugins.experiments.report.results import FigureResult, Results, TableResult
from pairwise_plugins.support.files import atomic_path

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")  # safe for colour-blind readers
_MARKERS = "osD^v"


def draw_figure(runs: Sequence[Results], figure: FigureResult, path: Path) -> None:
    """Write a PNG with a panel for each corpus and a series for each run that has this figure."""
    matplotlib = import_extra("matplotlib", "drawing the figures")
    from matplotlib.figure import Figure

    metric, runs = METRICS[figure.metric], [run for run in runs if figure in run.figures]
    tables = [(run, table) for run in runs for table in run.tables if table.key == figure.table]
    labels = {
        row: run.models[System.parse(row).model]
        for run, table in tables
        for row in table.rows
        if System.parse(row).decoder == figure.decoder
    }
    corpora = {corpus: run.corpora[corpus].label for run, table in tables for corpus in table.corpora}
    # Labels come from configs, and a dollar sign in one is not mathematics.
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}):
        canvas = Figure(figsize=(max(6, 3.7 * len(corpora)), 4.3), layout="constrained")
        panels = canvas.subplots(1, len(corpora), squeeze=False)[0]
        for panel, (corpus, title) in zip(panels, corpora.items(), strict=True):
            _draw_published(panel, tables[0][1], metric.name, list(labels), corpus)
            drawn = [_draw_run(panel, runs, run, metric.name, list(labels), corpus) for run in runs]
            panel.set_title(title if any(drawn) else f"{title} (ours not run)")
            panel.set_xticks(range(len(labels)), labels.values(), rotation=35, ha="right")
            panel.set_xlim(-0.5, len(labels) - 0.5)
            panel.grid(axis="y", color="0.9")
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set_ylabel(f"{metric.label} ({metric.unit})" if metric.unit else metric.label)
        legend = {
            label: handle
            for panel in panels
            for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
        }
        if legend:
            canvas.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=4, frameon=False)
        canvas.suptitle(figure.title)
        with atomic_path(path) as staged:
            canvas.savefig(staged, dpi=110, metadata={"Software": None})


def _draw_published(panel: Any, table: TableResult, metric: str, rows: list[str], corpus: str) -> None:
    column, points = table.metrics.index(metric), {}
    for place, row in enumerate(rows):
        figures = table.published.get(row, {}).get(corpus, "").split()
        if figures and figures[column] != "-":
            points[place] = float(figures[column])
    if points:
        panel.plot(list(points), list(points.values()), "x--", color="0.4", linewidth=1, label="published")


def _draw_run(
    panel: Any, runs: list[Results], run: Results, metric: str, rows: list[str], corpus: str
) -> bool:
    cells = [run.cell(row, corpus).metrics.get(metric) for row in rows]
    if not any(cells):
        return False
    index, scale = runs.index(run), METRICS[metric].scale
    # A row that was not run leaves a gap in the line.
    mean, low, high = (
        [scale * getattr(cell, key) if cell else float("nan") for cell in cells]
        for key in ("mean", "low", "high")
    )
    panel.errorbar(
        [place + 0.12 * (index - (len(runs) - 1) / 2) for place in range(len(rows))],
        mean,
        [[abs(end - middle) for end, middle in zip(ends, mean, strict=True)] for ends in (low, high)],
        color=_COLOURS[index % len(_COLOURS)],
        marker=_MARKERS[index % len(_MARKERS)],
        markersize=4,
        linewidth=1.2,
        capsize=2,
        label=f"ours: {run.name}, with 95% interval",
    )
    return True

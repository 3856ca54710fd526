"""Evaluation reports as tables for a terminal. Tau is shown as it is, and the rest as percentages."""

from typing import Any

from pairwise_plugins.evaluation.metrics import METRICS
from pairwise_plugins.views.terminal import table
from pairwise_plugins.views.wording import counted


def format_report(report: dict[str, Any]) -> str:
    """The report of `evaluate`."""
    rows = [["", "score", "95% interval"]]
    for name, metric in METRICS.items():
        if report.get(name) is None:
            continue
        spread = metric.format_interval(report["intervals"][name])
        if name == "pair_accuracy" and report["pair_accuracy_std"] is not None:
            spread += f"   (standard deviation {100 * report['pair_accuracy_std']:.2f})"
        if name == "reference_tau":
            spread += f"   (references for {counted(report['reference_paragraphs'], 'paragraph')})"
        rows.append([metric.label, metric.format(report[name]), spread])
    rows += [["paragraphs", str(report["paragraphs"])], ["signature", "", report["signature"]]]
    return table(rows, "<><")


def format_comparison(comparison: dict[str, Any]) -> str:
    """The result of `compare_predictions`."""
    columns = ("first", "second", "difference")
    rows = [["", *columns, "95% interval", "p"]]
    for name, metric in METRICS.items():
        if found := comparison.get(name):
            figures = (metric.format(found[column]) for column in columns)
            spread = metric.format_interval((found["low"], found["high"]))
            rows.append([metric.label, *figures, spread, f"{found['p']:.4f}"])
    rows += [[unit, str(comparison[unit])] for unit in ("paragraphs", "documents") if unit in comparison]
    return table(rows, "<>>><<")

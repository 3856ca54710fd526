"""Evaluation reports as tables for a terminal. Tau is shown as it is, and the rest as percentages."""

from typing import Any

from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.views.terminal import printable, table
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


def format_rows(report: dict[str, Any]) -> str:
    """The report of `evaluate_rows`: the main metrics, beside the expected scores of a random order."""
    mean = report["mean"]
    found = [*report["rows"], {"name": "mean", **mean}]
    columns = [
        ["", *(row["name"] for row in found)],
        ["paragraphs", *(str(row["paragraphs"]) for row in found)],
    ]
    for name in dict.fromkeys(["tau", "pmr", *MAIN_METRICS]):
        metric = METRICS[name]
        if mean[name] is not None:
            columns.append([metric.label, *(metric.format(row[name]) for row in found)])
        if name == "tau":
            columns.append(
                ["95% interval", *(metric.format_interval(row["intervals"][name]) for row in found)]
            )
        if name in mean["random"]:
            columns.append(["random", *(metric.format(row["random"][name]) for row in found)])
    rows = table(zip(*columns, strict=True), "<" + ">" * (len(columns) - 1))
    return f"{rows}\nsignature  {printable(report['signature'])}"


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

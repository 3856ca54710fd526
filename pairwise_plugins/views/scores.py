"""Evaluation reports as tables for a terminal. Tau is shown as it is, and the rest as percentages."""

from statistics import fmean
from typing import Any

from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.evaluation.significance import ALPHA
from pairwise_plugins.views.terminal import printable, table
from pairwise_plugins.views.wording import SETTLED, counted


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
    rows.append(["answers" if "invalid" in report else "paragraphs", str(report["paragraphs"])])
    if invalid := report.get("invalid"):
        rows.append(["invalid", f"{100 * invalid['rate']:.2f}", _faults(invalid)])
    rows.append(["signature", "", report["signature"]])
    return table(rows, "<><")


def format_rows(report: dict[str, Any]) -> str:
    """The report of `evaluate_rows`: the main metrics, beside the expected scores of a random order."""
    mean = report["mean"]
    found = [*report["rows"], {"name": "mean", **mean}]
    columns = [
        ["", *(row["name"] for row in found)],
        ["answers" if "invalid" in report else "paragraphs", *(str(row["paragraphs"]) for row in found)],
    ]
    if "invalid" in report:
        rates = [row["invalid"]["rate"] for row in report["rows"]]
        columns.append(["invalid", *(f"{100 * rate:.2f}" for rate in (*rates, fmean(rates)))])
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
    rows += f"\ninvalid    {_faults(report['invalid'])}" if "invalid" in report else ""
    return f"{rows}\nsignature  {printable(report['signature'])}"


def _faults(invalid: dict[str, Any]) -> str:
    counts = {name: count for name, count in invalid.items() if name not in ("policy", "count", "rate")}
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{listed}; {SETTLED[invalid['policy']]}" if listed else "none"


def format_systems(comparison: dict[str, Any]) -> str:
    """The result of `compare_systems`: for each group, the scores and then the tests."""
    parts = []
    for group in comparison["groups"]:
        scores = [["", "", "seeds", "score", "sd", "95% interval"]]
        tests = [["", "", "difference", "95% interval", "p", "p (Holm)", ""]]
        for name, found in group["metrics"].items():
            metric = METRICS[name]
            for system, one in found["scores"].items() if found else ():
                spread = "" if one["seed_sd"] is None else metric.format(one["seed_sd"])
                bounds = metric.format_interval((one["low"], one["high"]))
                scores.append(
                    [metric.label, system, str(one["seeds"]), metric.format(one["mean"]), spread, bounds]
                )
            for one in found["tests"] if found else ():
                figures = [
                    metric.format(one["difference"]),
                    metric.format_interval((one["low"], one["high"])),
                ]
                figures += [f"{one['p']:.4f}", f"{one['p_holm']:.4f}", "*" * (one["p_holm"] < ALPHA)]
                tests.append([metric.label, f"{one['first']} - {one['second']}", *figures])
        sizes = (
            counted(group[f"{unit}s"], unit) for unit in ("paragraph", "document") if f"{unit}s" in group
        )
        title = ": ".join(filter(None, [group["name"], " in ".join(sizes)]))
        parts += [printable(title), table(scores, "<<>>><"), table(tests, "<<><>><")]
    return "\n\n".join(parts)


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

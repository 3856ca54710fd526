"""Evaluation reports as tables for a terminal. Tau is shown as it is, and the rest as percentages."""

from statistics import fmean
from typing import Any

from pairwise_plugins.evaluation.comparison import Comparison
from pairwise_plugins.evaluation.intervals import ALPHA
from pairwise_plugins.evaluation.metrics import MAIN_METRICS, METRICS
from pairwise_plugins.views.paper_table import corpus_size, resampling_note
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


def format_comparison(comparison: Comparison) -> str:
    """For each group, the scores and then the tests."""
    parts = []
    for group in comparison.groups:
        scores = [["", "", "seeds", "score", "sd", "95% interval"]]
        tests = [["", "", "difference", "95% interval", "p", "p (Holm)", ""]]
        for name, compared in group.metrics.items():
            if compared is None:
                continue
            metric = METRICS[name]
            for system, score in compared.scores.items():
                spread = "" if score.seed_sd is None else metric.format(score.seed_sd)
                bounds = metric.format_interval((score.low, score.high))
                scores.append(
                    [metric.label, system, str(score.seeds), metric.format(score.mean), spread, bounds]
                )
            for test in compared.tests:
                figures = [metric.format(test.difference), metric.format_interval((test.low, test.high))]
                figures += [format_p(test.p), format_p(test.p_holm), "*" if test.p_holm < ALPHA else ""]
                tests.append([metric.label, f"{test.first} - {test.second}", *figures])
        title = ": ".join(filter(None, [group.name, corpus_size(group.paragraphs, group.documents)]))
        parts += [printable(title), table(scores, "<<>>><"), table(tests, "<<><>><")]
    documents = (group.documents for group in comparison.groups)
    return "\n\n".join([*parts, resampling_note(documents, map(len, comparison.systems.values()))])


def format_p(p: float) -> str:
    """To four places, and never as zero."""
    return f"{p:.4f}" if p >= 0.0001 else "< 0.0001"

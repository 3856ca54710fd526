"""`pairwise calibrate`"""

import argparse
from typing import Any

from pairwise_plugins.answers.scoring import check_paragraph
from pairwise_plugins.calibration import Calibration
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.evaluation.confidence import calibrate, check_calibration
from pairwise_plugins.views.terminal import json_line, printable, show, table, tell


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "fit a model's confidence to validation paragraphs, or check it"
    parser = shared.add_command(commands, "calibrate", run, summary)
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="paragraphs in their true order, not used in training"
    )
    shared.add_format_argument(parser)
    shared.add_context_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_limit_argument(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--output", metavar="DIR", help="write a calibrated copy (default: change the model)")
    mode.add_argument("--check", action="store_true", help="only report the expected calibration error")
    shared.add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object for each file")


def run(arguments: argparse.Namespace) -> None:
    """Fit and save, unless only checking, and print each file's calibration error."""
    split = "test" if arguments.check else "validation"
    reading, loading = shared.reading_options(arguments), shared.loading_options(arguments)
    corpora = {
        name: load_corpus(name, split=split, limit=arguments.limit, check=check_paragraph, **reading)
        for name in arguments.files
    }
    if arguments.check:
        reports = check_calibration(arguments.model, corpora, **loading)
    else:
        result = calibrate(
            arguments.model, corpora, output=arguments.output, overwrite=arguments.overwrite, **loading
        )
        tell(f"saved in {result.folder}: {_describe(result.calibration)}")
        tell("these errors are on the fitted paragraphs; measure on others with --check")
        reports = result.reports
    for name, report in reports.items():
        show(json_line({"file": name, **report}) if arguments.json else _format_report(name, report))


def _describe(calibration: Calibration) -> str:
    (shortest, longest), (low, high) = calibration.lengths, calibration.temperatures
    if low == high:
        return f"temperature {low:.2f}"
    return f"temperature {low:.2f} at {shortest} sentences and {high:.2f} at {longest}"


def _format_report(name: str, report: dict[str, Any]) -> str:
    error = f"{report['ece']:.3f}"
    if "uncalibrated_ece" in report:
        error += f" (uncalibrated: {report['uncalibrated_ece']:.3f})"
    elif not report["calibrated"]:
        error += " (the model is not calibrated)"
    rows = {
        "paragraphs": str(report["paragraphs"]),
        "mean probability": f"{report['mean_probability']:.3f}",
        "exact match": f"{report['pmr']:.3f}",
        "calibration error": error,
        "for sentences": f"{report['sentence_ece']:.3f}",
    }
    if "unrelated" in report:
        rows["unrelated sentences"] = "{flagged:.1%} flagged, {false_alarms:.1%} false alarms".format(
            **report["unrelated"]
        )
    return printable(name) + "\n" + table(([f"  {label}", value] for label, value in rows.items()), "<<")

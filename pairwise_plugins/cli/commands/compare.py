"""`pairwise compare`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.evaluation.significance import compare_predictions
from pairwise_plugins.views.terminal import json_line, show
from pairwise_plugins.views.wording import METRIC_LABELS, metric_figure


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "test the difference between two prediction files by the paired bootstrap"
    parser = commands.add_parser("compare", help=summary, description=summary)
    parser.add_argument("first", metavar="FIRST", help="written by pairwise evaluate --predictions")
    parser.add_argument("second", metavar="SECOND", help="another model's or decoder's, on the same corpus")
    parser.add_argument("--json", action="store_true", help="print the comparison as one JSON object")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    """Print each metric's difference, first less second."""
    comparison = compare_predictions(arguments.first, arguments.second)
    if arguments.json:
        show(json_line(comparison))
        return
    lines = [f"{'':12}{'first':>8}{'second':>8}{'difference':>12}   {'95% interval':20}p"]
    for name, label in METRIC_LABELS.items():
        if found := comparison.get(name):
            first, second, difference, low, high = (
                metric_figure(name, found[key]) for key in ("first", "second", "difference", "low", "high")
            )
            interval = f"{low} to {high}"
            lines.append(f"{label:12}{first:>8}{second:>8}{difference:>12}   {interval:20}{found['p']:.4f}")
    show("\n".join([*lines, f"{'paragraphs':12}{comparison['paragraphs']:>8}"]))

"""`pairwise compare`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.evaluation.significance import compare_predictions
from pairwise_plugins.views.scores import format_comparison
from pairwise_plugins.views.terminal import json_line, show


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "test the difference between two prediction files by the paired bootstrap"
    parser = shared.add_command(commands, "compare", run, summary)
    parser.add_argument("first", metavar="FIRST", help="written by pairwise evaluate --predictions")
    parser.add_argument("second", metavar="SECOND", help="another model's or decoder's, on the same corpus")
    parser.add_argument("--json", action="store_true", help="print the comparison as one JSON object")


def run(arguments: argparse.Namespace) -> None:
    """Print each metric's difference, first minus second."""
    comparison = compare_predictions(arguments.first, arguments.second)
    show(json_line(comparison) if arguments.json else format_comparison(comparison))

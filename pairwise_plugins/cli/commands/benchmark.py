"""`pairwise benchmark`"""

import argparse
from contextlib import closing
from dataclasses import fields

from pairwise_plugins.benchmark.settings import PARTS, Settings, report_lines
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.views.terminal import json_line, printable, show


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "measure speed and memory against CrossEncoder, start-up time, and a LoRA step on the CPU"
    parser = shared.add_command(commands, "benchmark", run, summary)
    add = parser.add_argument
    add("file", help="a corpus, of which a sample is measured")
    add("--parts", nargs="+", choices=PARTS, help="what to measure (default: all but accuracy)")
    add(
        "--encoders",
        nargs="+",
        metavar="NAME",
        help="pair encoders; ordering and berson use only the first (default: albert bert)",
    )
    add("--backbone", help="a BERT or ALBERT folder or hub id, in place of the encoders' own")
    add("--model", action="append", help="for ordering, startup and accuracy; repeatable (default: default)")
    add("--threads", nargs="+", type=shared.positive, metavar="N", help="a run on the CPU with each number")
    add("--devices", nargs="+", metavar="DEVICE", help="such as cuda (default: the CPU, and a GPU if any)")
    add("--paragraphs", type=shared.positive, metavar="N", help="the first N (default: to suit the device)")
    add(
        "--batch-sizes",
        nargs="+",
        type=shared.positive,
        metavar="N",
        help="for CrossEncoder, which gets its fastest (default: to suit the device)",
    )
    add("--repeats", type=shared.positive, metavar="N", help="timed runs of each method (default: 5)")
    add("--json", action="store_true", help="print one JSON object, with every run's time")
    shared.add_format_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    """Measure, and print the tables."""
    from pairwise_plugins.benchmark.run import run_benchmark

    given = {option.name: getattr(arguments, option.name) for option in fields(Settings)}
    settings = Settings(**{name: value for name, value in given.items() if value is not None})
    with closing(read_paragraphs(arguments.file, **shared.reading_options(arguments))) as corpus:
        report = {"corpus": arguments.file, **run_benchmark(corpus, settings)}
    show(json_line(report) if arguments.json else "\n".join(map(printable, report_lines(report))))

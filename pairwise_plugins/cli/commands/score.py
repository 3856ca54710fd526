"""`pairwise score`"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import Any

from pairwise_plugins.answers.rating import ratings
from pairwise_plugins.answers.results import Coherence
from pairwise_plugins.answers.scoring import check_paragraph
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.results import Results, add_result_arguments
from pairwise_plugins.data.readers import check_file, read_bursts
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation.discrimination import shuffle_test
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.answer import shortened
from pairwise_plugins.views.score_page import ScorePage
from pairwise_plugins.views.spreadsheet import rating_row
from pairwise_plugins.views.terminal import json_line, printable, progress, table, tell, warn

_SHUFFLES = 20
_MAX_SHUFFLES = 1000
_Runs = Iterator[Iterator[Paragraph]]


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "rate each paragraph in its given order, and find the sentence most out of place"
    parser = shared.add_command(commands, "score", run, summary)
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="(default: standard input)")
    shared.add_format_argument(parser)
    shared.add_context_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_limit_argument(parser)
    parser.add_argument(
        "--against-shuffles",
        action="store_true",
        help="instead, report how often a paragraph outscores a shuffle of itself",
    )
    parser.add_argument(
        "--shuffles", type=shared.positive, metavar="N", help=f"for each paragraph (default: {_SHUFFLES})"
    )
    shared.add_unit_argument(parser)
    shared.add_dates_argument(parser)
    add_result_arguments(parser)
    shared.add_report_argument(parser, "each sentence's fit, and the advised moves")


def run(arguments: argparse.Namespace) -> None:
    """Print a line for each paragraph, or the one comparison with shuffles."""
    if arguments.shuffles and not arguments.against_shuffles:
        raise OptionError("--shuffles needs --against-shuffles")
    if (arguments.shuffles or 0) > _MAX_SHUFFLES:
        raise OptionError(f"--shuffles is {arguments.shuffles:,} and the limit is {_MAX_SHUFFLES:,}")
    if arguments.against_shuffles and arguments.report is not None:
        raise OptionError("--against-shuffles gives one figure, so it has no --report")
    results = Results(arguments)
    if arguments.file == "-" and sys.stdin.isatty():
        tell("type a sentence a line, then Ctrl-D")
    options = shared.reading_options(arguments)
    total = check_file(arguments.file, check=check_paragraph, limit=arguments.limit, **options)
    options["keep_empty"] = results.form == "csv" and not arguments.against_shuffles
    with ExitStack() as stack:
        runs = stack.enter_context(
            read_bursts(arguments.file, check=check_paragraph, limit=arguments.limit, **options)
        )
        first = next(runs, None)
        if first is None and arguments.against_shuffles:
            raise InputError("the input has no paragraphs to shuffle")
        if first is None:
            results.of_nothing()
            return
        results.open(stack)
        rate = _compare if arguments.against_shuffles else _rate
        warnings = rate(
            arguments, shared.chosen_orderer(arguments, "greedy"), chain([first], runs), total, results
        )
    warn(*warnings)


def _rate(
    arguments: argparse.Namespace, orderer: Orderer, runs: _Runs, total: int | None, results: Results
) -> list[str]:
    tally, page, rated, unsorted = Tally(), ScorePage(), False, False
    found = tally.counting(chain.from_iterable(ratings(orderer, run, dates=arguments.dates) for run in runs))
    for rating in progress(found, total) if results.to_file else found:
        rated |= rating.score is not None
        key = rating.given and rating.given.answer_key
        if key and key.order and list(key.order) != sorted(key.order):
            unsorted = True
        if results.page is not None:
            page.add(rating)
        if results.form == "csv":
            results.rows([rating_row(rating)])
        else:
            results.line(json_line(rating.record()) if results.form else _format_rating(rating))
    warnings = tally.messages()
    if unsorted:
        warnings.append(
            "rated the sentences as they stand; to sort rows by position, name their column with --order-by"
        )
    if not rated and arguments.unit:
        warnings.append(f"found no two {arguments.unit}s that can change places")
    elif not rated:
        warnings.append("no paragraph has two different sentences; see --unit and --format")
    if results.page is not None:
        results.page.write(page.html(shared.page_facts(arguments), warnings))
    return warnings


def _compare(
    arguments: argparse.Namespace, orderer: Orderer, runs: _Runs, total: int | None, results: Results
) -> list[str]:
    paragraphs = progress(chain.from_iterable(runs), total)
    report = shuffle_test(orderer, paragraphs, shuffles=arguments.shuffles or _SHUFFLES)
    if results.form == "csv":
        results.rows([report])
    else:
        results.line(json_line(report) if results.form else _format_report(report))
    return []


def _format_report(report: dict[str, Any]) -> str:
    low, high = report["interval"]
    rows = {
        "original wins": f"{report['original_wins']:.1%} (95% interval: {low:.1%} to {high:.1%})",
        "paragraphs": str(report["paragraphs"]),
        "shuffles each": str(report["shuffles"]),
    }
    if report["left_out"]:
        rows["left out"] = f"{report['left_out']}, for having only one order"
    return table(rows.items(), "<<")


def _format_rating(rating: Coherence) -> str:
    """The id, the score and a remark, separated by tabs. Sentences are numbered from 1, as in messages."""
    fields = ["-", rating.advice]
    if rating.suspect is not None:
        sentence = shortened(rating.sentences[rating.suspect], rating)
        fields = ["-" if rating.score is None else f"{rating.score:.3f}", f"{rating.advice}: {sentence}"]
    return "\t".join(printable(" ".join(field.split())) for field in [str(rating.id), *fields])

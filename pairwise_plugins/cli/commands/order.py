"""`pairwise order`"""

import argparse
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain

from tqdm import tqdm

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request, check_mergeable, merged
from pairwise_plugins.answers.results import Answer
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.arguments import run_with_workers
from pairwise_plugins.cli.request_arguments import add_request_arguments, constraint_facts, read_request
from pairwise_plugins.cli.results import Results, add_result_arguments
from pairwise_plugins.data.formats.markdown import with_surroundings
from pairwise_plugins.data.readers import check_file, read_bursts, read_paragraphs
from pairwise_plugins.data.rows.columns import NO_COLUMN
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.sharding import Workers
from pairwise_plugins.text.labels import whole_exercises
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.answer import Totals, label_line
from pairwise_plugins.views.moves import MovesView
from pairwise_plugins.views.order_page import OrderPage
from pairwise_plugins.views.spreadsheet import answer_rows
from pairwise_plugins.views.terminal import json_line, sentence_line, tell, warn


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "put the sentences of each paragraph in order"
    parser = shared.add_command(commands, "order", partial(run_with_workers, run), summary)
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="a sentence a line with blank lines between paragraphs, or prose, JSON or a table "
        "(default: standard input)",
    )
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    shared.add_unit_argument(parser)
    style = add_result_arguments(parser)
    style.add_argument("--plain", action="store_true", help="print only the sentences, even in a terminal")
    shared.add_report_argument(parser, "the text before and after, and a heat map")
    add_request_arguments(parser)
    shared.add_format_argument(parser)


def run(arguments: argparse.Namespace, workers: Workers) -> None:
    """Give each paragraph's answer as soon as its batch is ordered."""
    results = Results(arguments, plain=arguments.plain)
    style = _style(arguments, results)
    asked = arguments.confidence or arguments.top_k is not None
    request = read_request(arguments, confidence=asked or style == "moves" or arguments.report is not None)
    with ExitStack() as stack:
        request, runs, total = _checked_input(stack, arguments, request, results.form == "csv")
        if total == 0:
            results.of_nothing()
            return
        results.open(stack)
        write = _writer(style, results, asked or request.min_confidence is not None)
        page, totals, unrated = OrderPage(), Totals(), False
        hidden = None if results.to_file and not results.stream.isatty() else True
        bar = stack.enter_context(tqdm(total=total, unit="paragraph", disable=hidden, leave=False))
        for answer in chain.from_iterable(workers.map(request.answers, run) for run in runs):
            write(answer, totals.paragraphs == 0)
            totals.add(answer.ordering)
            totals.count_labels(answer)
            unrated = unrated or answer.ordering.probability is None
            if results.page is not None:
                page.add(answer)
            bar.update()
        warnings = totals.messages()
        if asked and unrated:
            warnings.append("this model gives only an order, with no confidence and no alternatives")
        if totals.longest < 2 and arguments.unit:
            warnings.append(f"found no two {arguments.unit}s that can change places")
        elif totals.longest < 2:
            warnings.append(
                "no paragraph has two sentences; in plain text, put each sentence on its own line, "
                "with blank lines only between paragraphs"
            )
        if results.page is not None:
            facts = shared.page_facts(arguments) | constraint_facts(arguments)
            results.page.write(page.html(totals, facts, warnings))
    warn(*warnings)
    if totals.abstained:
        tell(f"abstained on {totals.abstained:,} of {totals.paragraphs:,}, below --min-confidence")


def _checked_input(
    stack: ExitStack, arguments: argparse.Namespace, request: Request, keep_empty: bool
) -> tuple[Request, Iterable[Iterable[Paragraph]], int | None]:
    """The request as it applies to the input, the runs of paragraphs and, if known, their number.

    No model has loaded yet, but a file has been checked whole, and a stream as far as its first paragraph.
    """
    decoder = shared.chosen_decoder(arguments)
    check = partial(_check_exercises if arguments.labels else Request.check, request, decoder=decoder)
    options = shared.reading_options(arguments)
    if arguments.source_column:  # positions then count within a source, and the request reads them
        options["order_by"] = NO_COLUMN
    if arguments.file == "-" and sys.stdin.isatty():
        tell("type a sentence a line, then Ctrl-D")
    if arguments.merge:
        with closing(read_paragraphs(arguments.file, check=check_mergeable, **options)) as parts:
            whole, sources = merged(parts)
        if not sources:
            return request, [], 0
        request = replace(
            request, constraints=replace(request.constraints or Constraints(), sources=tuple(sources))
        )
        request.check(whole, decoder)
        return request, [[whole]], 1
    total = check_file(arguments.file, check=check, **options)
    runs = stack.enter_context(read_bursts(arguments.file, check=check, keep_empty=keep_empty, **options))
    if arguments.labels:  # a pause does not end an exercise
        exercises = whole_exercises(chain.from_iterable(runs))
        runs = (chain([first], exercises) for first in exercises)
    first = next(runs, None)
    return (request, [], 0) if first is None else (request, chain([first], runs), total)


def _check_exercises(request: Request, paragraph: Paragraph, decoder: Decoder) -> None:
    """A lone line may be a piece of an exercise, which is checked once it is whole."""
    for exercise in whole_exercises([paragraph]):
        if len(exercise) > 1:
            request.check(exercise, decoder)


def _style(arguments: argparse.Namespace, results: Results) -> str:
    # Plain text has no room for these, and a flag should not be ignored.
    wants_more = arguments.confidence or arguments.top_k is not None or arguments.explain
    if arguments.plain and wants_more and arguments.report is None:
        raise OptionError("--plain has no room for --confidence, --top-k or --explain; leave it out")
    if results.form is not None:
        return results.form
    is_watched = not results.to_file and sys.stdout.isatty() and not arguments.labels
    # A document that is written to a file must stay one, if a report has room for the rest.
    is_plain = arguments.plain or (arguments.unit and results.to_file and arguments.report)
    if (wants_more or is_watched) and not is_plain:
        return "moves"
    return "labels" if arguments.labels else "plain"


def _writer(style: str, results: Results, with_confidence: bool) -> Callable[[Answer, bool], None]:
    """A function that writes an answer, given whether it is the first."""
    if style == "json":
        return lambda answer, _: results.line(json_line(answer.record(with_confidence)))
    if style == "csv":
        return lambda answer, _: results.rows(answer_rows(answer, with_confidence))
    if style == "labels":
        return lambda answer, _: results.line(label_line(answer))
    if style == "moves":
        view = MovesView.of(results.stream)
        return lambda answer, is_first: results.line("\n" * (not is_first) + view.draw(answer))
    return partial(_write_plain, results)


def _write_plain(results: Results, answer: Answer, is_first: bool) -> None:
    ordering, show = answer.ordering, partial(sentence_line, stream=results.stream)
    layout = None if ordering.given is None else ordering.given.layout
    if layout is not None and layout.encoding is not None:
        results.document(ordering.text, layout.encoding)
        return
    # A blank sentence would read as the end of the paragraph.
    lines = filter(str.strip, ordering.sentences) if layout is None else ordering.text.splitlines()
    results.line("\n" * (not is_first) + with_surroundings(lines, ordering.annotations, show))

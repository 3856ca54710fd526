"""`pairwise order`"""

import argparse
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain

from tqdm import tqdm

from pairwise_plugins.answers.merging import check_mergeable, merged
from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.checkpoints.catalog import pretrained_model
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.arguments import run_with_workers
from pairwise_plugins.cli.request_arguments import add_request_arguments, constraint_facts, read_request
from pairwise_plugins.cli.results import Results, add_result_arguments
from pairwise_plugins.data.readers import check_file, read_bursts, read_paragraphs
from pairwise_plugins.data.rows.columns import NO_COLUMN
from pairwise_plugins.errors import OptionError
from pairwise_plugins.sharding import Workers
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.answer import Totals, choices_line, drop_lines, label_line
from pairwise_plugins.views.moves import MovesView
from pairwise_plugins.views.order_page import OrderPage
from pairwise_plugins.views.spreadsheet import answer_rows
from pairwise_plugins.views.terminal import json_line, sentence_line, show, tell, warn


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "put the sentences of each paragraph in order"
    parser = shared.add_command(commands, "order", partial(run_with_workers, run), summary)
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="a sentence a line with blank lines between paragraphs, or prose, Markdown, JSON or a table "
        "(default: standard input)",
    )
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    shared.add_unit_argument(parser)
    style = add_result_arguments(parser)
    style.add_argument("--plain", action="store_true", help="print only the text, even in a terminal")
    shared.add_report_argument(parser, "the text before and after, and a heat map")
    add_request_arguments(parser)
    shared.add_dates_argument(parser)
    shared.add_format_argument(parser)
    shared.add_context_arguments(parser)


def run(arguments: argparse.Namespace, workers: Workers) -> None:
    """Give each paragraph's answer as soon as its batch is ordered."""
    results = Results(arguments, plain=arguments.plain)
    style = _style(arguments, results)
    asked = arguments.confidence or arguments.top_k is not None
    request = read_request(arguments, confidence=asked or style == "moves" or arguments.report is not None)
    with ExitStack() as stack:
        runs, total = _checked_input(stack, arguments, request, results.form == "csv")
        if total == 0:
            results.of_nothing()
            return
        results.open(stack)
        write = _writer(style, results, asked or request.min_confidence is not None)
        page, totals, unrated = OrderPage(), Totals(), False
        hidden = None if results.to_file and not results.stream.isatty() else True
        bar = stack.enter_context(tqdm(total=total, unit="paragraph", disable=hidden, leave=False))
        for ordering in chain.from_iterable(workers.map(request.orderings, run) for run in runs):
            write(ordering, totals.paragraphs == 0)
            if style in ("plain", "labels"):  # the other forms have room to say it themselves
                _tell_drops(ordering)
            totals.add(ordering)
            unrated = unrated or (ordering.probability is None and not ordering.has_one_order)
            if results.page is not None:
                page.add(ordering)
            bar.update()
        warnings = totals.messages()
        if asked and unrated:
            warnings.append("this model gives only an order, with no confidence and no alternatives")
        if totals.longest < 2 and arguments.unit:
            warnings.append(f"found no two {arguments.unit}s that can change places")
        elif totals.longest < 2:
            warnings.append("no paragraph has two sentences, so only one order is possible; see --unit")
        if results.page is not None:
            facts = shared.page_facts(arguments) | constraint_facts(arguments)
            results.page.write(page.html(totals, facts, warnings))
    warn(*warnings)
    if totals.abstained:
        tell(f"abstained on {totals.abstained:,} of {totals.paragraphs:,}, below --min-confidence")
    if sys.stdout.isatty() and (advice := totals.better_model(pretrained_model(arguments.model))):
        tell(advice)


def _checked_input(
    stack: ExitStack, arguments: argparse.Namespace, request: Request, keep_empty: bool
) -> tuple[Iterable[Iterable[Paragraph]], int | None]:
    """The runs of paragraphs and, if known, their number.

    No model has loaded yet, but a file has been checked whole, and a stream as far as its first paragraph.
    """
    decoder = shared.chosen_decoder(arguments)
    check = partial(request.check, decoder=decoder)
    options = shared.reading_options(arguments)
    if arguments.source_column:  # positions then count within a source, and the request reads them
        options["order_by"] = NO_COLUMN
    if arguments.labels and arguments.format in ("text", "prose"):  # an exercise may span paragraphs
        del options["format"]
    if arguments.file == "-" and sys.stdin.isatty():
        tell("type a sentence a line, then Ctrl-D")
    if arguments.merge:
        with closing(read_paragraphs(arguments.file, check=check_mergeable, **options)) as parts:
            whole = merged(parts)
        request.check(whole, decoder)
        return [[whole]], min(len(whole), 1)
    total = check_file(arguments.file, check=check, **options)
    runs = stack.enter_context(read_bursts(arguments.file, check=check, keep_empty=keep_empty, **options))
    first = next(runs, None)
    return ([], 0) if first is None else (chain([first], runs), total)


def _style(arguments: argparse.Namespace, results: Results) -> str:
    # Plain text has no room for these, and a flag should not be ignored.
    wants_more = arguments.confidence or arguments.top_k is not None or arguments.explain
    if arguments.plain and wants_more and arguments.report is None:
        raise OptionError("--plain has no room for --confidence, --top-k or --explain; leave it out")
    if results.form is not None:
        return results.form
    is_watched = not results.to_file and sys.stdout.isatty() and not arguments.labels
    if arguments.plain or not (wants_more or is_watched):
        return "labels" if arguments.labels else "plain"
    return "moves"


def _writer(style: str, results: Results, with_confidence: bool) -> Callable[[Ordering, bool], None]:
    """A function that writes an ordering, given whether it is the first."""
    if style == "json":
        return lambda ordering, _: results.line(json_line(ordering.record(with_confidence)))
    if style == "csv":
        return lambda ordering, _: results.rows(answer_rows(ordering, with_confidence))
    if style == "labels":
        return lambda ordering, _: _write_labels(results, ordering)
    if style == "moves":
        return partial(_write_moves, results, MovesView.of(results.stream))
    return partial(_write_plain, results)


def _write_labels(results: Results, ordering: Ordering) -> None:
    # A lone line on a sheet is a note or a question, and has no answer.
    for exercise in ordering.groups or [ordering]:
        if not (exercise.has_one_order and (ordering.groups or _is_part_of_a_file(ordering))):
            results.line(label_line(exercise))
        if exercise.choices:  # beside the output, which has one line for each exercise
            tell(choices_line(exercise))


def _write_moves(results: Results, view: MovesView, ordering: Ordering, is_first: bool) -> None:
    moves = view.draw(ordering) if is_first else "\n" + view.draw(ordering)
    if not (results.to_file and _is_part_of_a_file(ordering)) or ordering.is_exercise:
        results.line(moves)
        return
    # A document that is written to a file must stay one.
    _write_plain(results, ordering, is_first)
    if results.page is None:
        show(moves)
    else:  # the report of a long document leaves paragraphs out
        _tell_drops(ordering)


def _tell_drops(ordering: Ordering) -> None:
    for line in drop_lines(ordering):
        tell(line)


def _write_plain(results: Results, ordering: Ordering, is_first: bool) -> None:
    document = ordering.document
    if document is not None and document.encoding is not None:
        results.document(ordering.text, document.encoding)
        return
    # A blank sentence would read as the end of the paragraph.
    lines = filter(str.strip, ordering.sentences) if document is None else ordering.text.splitlines()
    text = "\n".join(sentence_line(line, stream=results.stream) for line in lines)
    results.line(text if is_first else "\n" + text)


def _is_part_of_a_file(ordering: Ordering) -> bool:
    return ordering.document is not None and ordering.document.encoding is not None

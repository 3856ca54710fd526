"""`pairwise order`"""

import argparse
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TextIO

from tqdm import tqdm

from pairwise_plugins.answers.constraints import Constraints
from pairwise_plugins.answers.request import Request, check_mergeable, merged
from pairwise_plugins.answers.results import Answer
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.inputs import files_read
from pairwise_plugins.cli.request_arguments import add_request_arguments, constraint_facts, read_request
from pairwise_plugins.cli.sharding import Workers, run_with_workers
from pairwise_plugins.data.formats.markdown import with_surroundings
from pairwise_plugins.data.readers import check_file, read_bursts, read_paragraphs
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.support.outputs import check_outputs, open_outputs
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.answer import Totals
from pairwise_plugins.views.moves import MovesView
from pairwise_plugins.views.order_page import OrderPage
from pairwise_plugins.views.terminal import json_line, sentence_line, show, tell, warn

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
# A spreadsheet would split plain text at its commas and run a line that starts with =; a browser obeys tags.
_OTHER_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".html", ".htm")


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
    style = parser.add_mutually_exclusive_group()
    style.add_argument("--json", action="store_true", help="print a JSON object for each paragraph")
    style.add_argument("--plain", action="store_true", help="print only the sentences, even in a terminal")
    parser.add_argument("--output", metavar="FILE", help="write the results here, once they are complete")
    shared.add_report_argument(parser, "the text before and after, and a heat map")
    add_request_arguments(parser)
    shared.add_format_argument(parser)


def run(arguments: argparse.Namespace, workers: Workers) -> None:
    """Give each paragraph's answer as soon as its batch is ordered."""
    names = {"--output": None if arguments.output == "-" else arguments.output, "--report": arguments.report}
    check_outputs(names, files_read([arguments.file], [arguments.model]))
    style = _style(arguments, to_file=names["--output"] is not None)
    asked = arguments.confidence or arguments.top_k is not None
    request = read_request(arguments, confidence=asked or style == "moves" or arguments.report is not None)
    with ExitStack() as stack:
        request, runs, total = _checked_input(stack, arguments, request)
        if total == 0:
            # Most often the command before this one in a pipe has failed.
            if any(names.values()):
                raise InputError("the input has no paragraphs, so no file was written")
            warn("the input has no paragraphs")
            return
        output, page_file = open_outputs(stack, names.values())
        text_of = _formatter(style, output or sys.stdout, asked)
        page, totals, unrated = OrderPage(), Totals(), False
        hidden = None if output and not output.isatty() else True
        bar = stack.enter_context(tqdm(total=total, unit="paragraph", disable=hidden, leave=False))
        for answer in chain.from_iterable(workers.map(request.answers, run) for run in runs):
            text = "\n" * (style != "json" and totals.paragraphs > 0) + text_of(answer)
            if output is None:
                show(text)
            else:
                output.write(text + "\n")
            totals.add(answer.ordering)
            unrated = unrated or answer.ordering.probability is None
            if page_file is not None:
                page.add(answer)
            bar.update()
        warnings = totals.messages()
        if asked and unrated:
            warnings.append("this model gives only an order, with no confidence and no alternatives")
        if totals.longest < 2:
            warnings.append(
                "no paragraph has two sentences; in plain text, put each sentence on its own line, "
                "with blank lines only between paragraphs"
            )
        if page_file is not None:
            page_file.write(
                page.html(totals, shared.page_facts(arguments) | constraint_facts(arguments), warnings)
            )
    warn(*warnings)


def _checked_input(
    stack: ExitStack, arguments: argparse.Namespace, request: Request
) -> tuple[Request, Iterable[Iterable[Paragraph]], int | None]:
    """The request as it applies to the input, the runs of paragraphs and, if known, their number.

    No model has loaded yet, but a file has been checked whole, and a stream as far as its first paragraph.
    """
    decoder = shared.chosen_decoder(arguments)
    check = partial(request.check, decoder=decoder)
    options = shared.reading_options(arguments)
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
    runs = stack.enter_context(read_bursts(arguments.file, check=check, **options))
    first = next(runs, None)
    return (request, [], 0) if first is None else (request, chain([first], runs), total)


def _style(arguments: argparse.Namespace, to_file: bool) -> str:
    # Plain text has no room for these, and a flag should not be ignored.
    wants_more = arguments.confidence or arguments.top_k is not None or arguments.explain
    name = arguments.output.lower().removesuffix(".gz") if to_file else ""
    if arguments.plain:
        if wants_more and arguments.report is None:
            raise OptionError("--plain has no room for --confidence, --top-k or --explain; leave it out")
        return "plain"
    if arguments.json or name.endswith(_JSON_SUFFIXES):
        return "json"
    if name.endswith(_OTHER_SUFFIXES):
        raise OptionError(
            f"--output writes text or JSON lines, which {arguments.output} would not be taken for; "
            "name a .txt file, or a .jsonl file to keep the other fields"
        )
    return "moves" if wants_more or (not to_file and sys.stdout.isatty()) else "plain"


def _formatter(style: str, stream: TextIO, with_confidence: bool) -> Callable[[Answer], str]:
    if style == "json":
        return lambda answer: json_line(answer.record(with_confidence))
    if style == "moves":
        return MovesView.of(stream).draw
    # A blank sentence would read as the end of the paragraph.
    return lambda answer: with_surroundings(
        filter(str.strip, answer.ordering.sentences),
        answer.ordering.annotations,
        lambda line: sentence_line(line, stream),
    )

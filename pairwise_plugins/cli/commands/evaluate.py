"""`pairwise evaluate`"""

import argparse
from contextlib import ExitStack
from functools import partial
from typing import Any

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.arguments import run_with_workers
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.corpus_files import CorpusFiles
from pairwise_plugins.evaluation.rows import check_corpora
from pairwise_plugins.inputs import files_read
from pairwise_plugins.sharding import Workers
from pairwise_plugins.support.outputs import check_outputs, open_outputs
from pairwise_plugins.views.evaluation_page import EvaluationPage
from pairwise_plugins.views.exercises import write_marks
from pairwise_plugins.views.scores import format_report, format_rows
from pairwise_plugins.views.terminal import json_line, show, warn


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "score a model, or anybody's orders, on paragraphs that are in their true order"
    parser = shared.add_command(commands, "evaluate", partial(run_with_workers, run), summary)
    parser.add_argument("file", metavar="FILE", help="a corpus file, - for standard input, or a hub data set")
    parser.add_argument(
        "others", nargs="*", default=[], metavar="FILE", help="more corpora, for a row each and the mean"
    )
    parser.add_argument("--by", metavar="FIELD", help="a row for each value of a field, such as language")
    shared.add_format_argument(parser)
    shared.add_context_arguments(parser)
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    shared.add_limit_argument(parser)
    parser.add_argument("--predictions", metavar="FILE", help="write each paragraph's order and scores here")
    shared.add_overwrite_argument(parser)
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    shared.add_report_argument(parser, "the scores by paragraph length and the worst paragraphs")
    orders = parser.add_argument_group("orders from elsewhere, in the place of a model")
    orders.add_argument("--orders", metavar="FILE", help="answers by id: JSON, a table or output_order.txt")
    orders.add_argument(
        "--on-invalid",
        choices=("stop", "wrong", "repair"),
        help="at a missing answer, or one that drops or repeats a sentence (default: stop)",
    )
    orders.add_argument(
        "--answer-column", metavar="NAME", help="the answers' column or field (default: detected)"
    )
    orders.add_argument("--marks", metavar="FILE.csv", help="write each answer with its solution and scores")


def run(arguments: argparse.Namespace, workers: Workers) -> None:
    """Print the report, and write the predictions, the page and the marks if asked."""
    decoder = shared.chosen_decoder(arguments)
    names = {"predictions": arguments.predictions, "report": arguments.report, "marks": arguments.marks}
    files = [arguments.file, *arguments.others]
    _check_options(arguments, files)
    inputs = (
        files_read([*files, arguments.orders]) if arguments.orders else files_read(files, [arguments.model])
    )
    check_outputs(names, inputs, overwrite=arguments.overwrite)
    gold = CorpusFiles(files, limit=arguments.limit, decoder=decoder, **shared.reading_options(arguments))
    if not arguments.orders:  # otherwise the field may be the answers'
        check_corpora(gold.corpora, arguments.by)
    with ExitStack() as stack:
        predictions, page_file, marks_file = open_outputs(stack, names.values())
        page, facts = EvaluationPage(), shared.page_facts(arguments)

        def record(prediction: dict[str, Any]) -> None:
            if predictions is not None:
                predictions.write(json_line(prediction) + "\n")
            if page_file is not None:
                page.add(prediction)

        if arguments.orders:
            facts = {"Input": facts["Input"], "Orders": arguments.orders}
            result = gold.evaluate_orders(
                arguments.orders,
                on_invalid=arguments.on_invalid or "stop",
                by=arguments.by,
                answer_column=arguments.answer_column,
                on_prediction=record,
            )
        else:
            result = gold.evaluate(
                workers.load(), by=arguments.by, on_prediction=record, order_many=workers.order_many
            )
        if marks_file is not None:
            write_marks(result.marks, marks_file)
        if page_file is not None:
            page_file.write(page.html(result.report, facts, result.warnings))
    warn(*result.warnings)
    if arguments.json:
        show(json_line(result.report))
    elif "rows" in result.report:
        show(format_rows(result.report))
    else:
        show(format_report(result.report))


def _check_options(arguments: argparse.Namespace, files: list[str]) -> None:
    if (len(files) > 1 or arguments.by is not None) and arguments.report is not None:
        raise OptionError("--report makes a page for one corpus; name one file, and leave out --by")
    if arguments.orders is None:
        if arguments.on_invalid or arguments.answer_column or arguments.marks:
            raise OptionError(
                "--on-invalid, --answer-column and --marks are for answers; name them with --orders"
            )
    elif arguments.model or arguments.decoder != "auto" or arguments.decoder_option:
        raise OptionError("--orders scores a file of answers, with no --model or --decoder; choose one")
    elif not arguments.orders or (arguments.orders == "-" and "-" in files):
        raise OptionError("--orders needs a file, or standard input if the gold does not come from there")

"""`pairwise evaluate`"""

import argparse
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any, TextIO

from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.answers.scoring import check_paragraph
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.arguments import run_with_workers
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.overlap import overlap, overlap_records
from pairwise_plugins.evaluation.references import reference_orders
from pairwise_plugins.evaluation.report import OnPrediction, evaluate_with
from pairwise_plugins.evaluation.rows import check_corpora, evaluate_rows_with
from pairwise_plugins.inputs import files_read
from pairwise_plugins.sharding import Workers
from pairwise_plugins.support.outputs import check_outputs, open_outputs
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.evaluation_page import EvaluationPage
from pairwise_plugins.views.scores import format_report, format_rows
from pairwise_plugins.views.terminal import json_line, progress, show, warn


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


Corpora = dict[str, list[Paragraph]]
#: A report, and the warnings that go with it.
Outcome = tuple[dict[str, Any], list[str]]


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

    def check(paragraph: Paragraph) -> None:
        check_paragraph(paragraph, decoder)
        reference_orders(paragraph)

    options = shared.reading_options(arguments)
    corpora = {
        file: load_corpus(file, split="test", limit=arguments.limit, check=check, **options) for file in files
    }
    # With --orders, the field may be the answers'.
    check_corpora(corpora, None if arguments.orders else arguments.by)
    with ExitStack() as stack:
        predictions, page_file, marks_file = open_outputs(stack, names.values())
        page, sizes = EvaluationPage(), []

        def record(prediction: dict[str, Any]) -> None:
            sizes.append(len(prediction["indices"]))
            if predictions is not None:
                predictions.write(json_line(prediction) + "\n")
            if page_file is not None:
                page.add(prediction)

        facts = shared.page_facts(arguments)
        if arguments.orders:
            facts = {"Input": facts["Input"], "Orders": arguments.orders}
            report, warnings = _score_orders(arguments, corpora, record, marks_file)
        else:
            report, warnings = _score_model(arguments, corpora, record, workers)
        warnings += _warnings(report, sizes.count(1))
        if page_file is not None:
            page_file.write(page.html(report, facts, warnings))
    warn(*warnings)
    show(
        json_line(report) if arguments.json else (format_rows if "rows" in report else format_report)(report)
    )


def _check_options(arguments: argparse.Namespace, files: list[str]) -> None:
    if (len(files) > 1 or arguments.by is not None) and arguments.report is not None:
        raise OptionError("--report makes a page for one corpus; name one file, and leave out --by")
    if repeated := [file for file in files if files.count(file) > 1]:
        raise OptionError(f"{repeated[0]} is named twice, and would count twice in the mean")
    if arguments.orders is None:
        if arguments.on_invalid or arguments.answer_column or arguments.marks:
            raise OptionError(
                "--on-invalid, --answer-column and --marks are for answers; name them with --orders"
            )
    elif arguments.model or arguments.decoder != "auto" or arguments.decoder_option:
        raise OptionError("--orders scores a file of answers, with no --model or --decoder; choose one")
    elif not arguments.orders or (arguments.orders == "-" and "-" in files):
        raise OptionError("--orders needs a file, or standard input if the gold does not come from there")


def _score_model(
    arguments: argparse.Namespace, corpora: Corpora, record: OnPrediction, workers: Workers
) -> Outcome:
    decoder, tally, model = shared.chosen_decoder(arguments), Tally(), workers.load().signature_name
    history, options = (
        open_checkpoint(arguments.model, local_files_only=True).history,
        shared.reading_options(arguments),
    )
    met = {file: overlap(history, corpora[file], file, limit=arguments.limit, **options) for file in corpora}
    warnings = [
        f"{file}: the model was {use}, so these scores overstate how it does on new text"
        for file, use in met.items()
        if use
    ]
    with progress(total=sum(len(one) > 0 for paragraphs in corpora.values() for one in paragraphs)) as bar:

        def count(prediction: dict[str, Any]) -> None:
            bar.update()
            record(prediction)

        def order_many(paragraphs: list[Paragraph]) -> Iterable[Ordering]:
            return tally.counting(workers.map(Request().orderings, paragraphs))

        if len(corpora) > 1 or arguments.by is not None:
            report = evaluate_rows_with(order_many, decoder, corpora, arguments.by, count, model)
        else:
            report = evaluate_with(order_many, decoder, corpora[arguments.file], count, model)
    return report | {"overlap": overlap_records(met)}, warnings + tally.messages()


def _score_orders(
    arguments: argparse.Namespace, corpora: Corpora, record: OnPrediction, marks_file: TextIO | None
) -> Outcome:
    from pairwise_plugins.evaluation.outside.reports import mark_file, report_marks
    from pairwise_plugins.views.exercises import write_marks

    policy, is_part = arguments.on_invalid or "stop", arguments.limit is not None
    reading = {"column": arguments.answer_column, "encoding": arguments.encoding}
    marks = mark_file(corpora, arguments.orders, policy, by=arguments.by, is_part=is_part, **reading)
    report = report_marks(marks, policy, arguments.by)
    for mark in marks:
        record(mark.record(**({"corpus": mark.corpus} if len(corpora) > 1 else {})))
    if marks_file is not None:
        write_marks(marks, marks_file)
    empty, count = (
        sum(not len(one) for corpus in corpora.values() for one in corpus),
        report["invalid"]["count"],
    )
    warnings = [f"invalid answers: {count:,} of {len(marks):,}, under --on-invalid {policy}"] * bool(count)
    return report | {"empty_paragraphs": empty}, warnings


def _warnings(report: dict[str, Any], single: int) -> list[str]:
    warnings = []
    if report["empty_paragraphs"]:
        warnings.append(f"paragraphs left out for having no sentence: {report['empty_paragraphs']}")
    if single:
        warnings.append(
            f"paragraphs of one sentence, which count as perfect: {single} of {report['paragraphs']}"
        )
    return warnings

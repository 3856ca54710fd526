"""`pairwise evaluate`"""

import argparse
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

from pairwise_plugins.answers.request import Request
from pairwise_plugins.answers.results import Ordering
from pairwise_plugins.answers.scoring import check_paragraph
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.inputs import files_read
from pairwise_plugins.cli.sharding import Workers, run_with_workers
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import OptionError
from pairwise_plugins.evaluation.references import reference_orders
from pairwise_plugins.evaluation.report import evaluate_with
from pairwise_plugins.evaluation.rows import check_corpora, evaluate_rows_with
from pairwise_plugins.support.outputs import check_outputs, open_outputs
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.evaluation_page import EvaluationPage
from pairwise_plugins.views.scores import format_report, format_rows
from pairwise_plugins.views.terminal import json_line, progress, show, warn


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "score a model on paragraphs that are in their true order"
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
    parser.add_argument("--overwrite", action="store_true", help="let --predictions replace any other file")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    shared.add_report_argument(parser, "the scores by paragraph length and the worst paragraphs")


def run(arguments: argparse.Namespace, workers: Workers) -> None:
    """Print the report, and write the predictions and the page if asked."""
    decoder = shared.chosen_decoder(arguments)
    names = {"--predictions": arguments.predictions, "--report": arguments.report}
    files = [arguments.file, *arguments.others]
    in_rows = len(files) > 1 or arguments.by is not None
    if in_rows and arguments.report is not None:
        raise OptionError("--report makes a page for one corpus; name one file, and leave out --by")
    if repeated := [file for file in files if files.count(file) > 1]:
        raise OptionError(f"{repeated[0]} is named twice, and would count twice in the mean")
    check_outputs(names, files_read(files, [arguments.model]), overwrite=arguments.overwrite)

    def check(paragraph: Paragraph) -> None:
        check_paragraph(paragraph, decoder)
        reference_orders(paragraph)

    options = shared.reading_options(arguments)
    corpora = {
        file: load_corpus(file, split="test", limit=arguments.limit, check=check, **options) for file in files
    }
    check_corpora(corpora, arguments.by)
    sizes = [len(paragraph) for paragraphs in corpora.values() for paragraph in paragraphs if len(paragraph)]
    with ExitStack() as stack:
        predictions, page_file = open_outputs(stack, names.values())
        page, tally = EvaluationPage(), Tally()
        model = workers.load().signature_name
        with progress(total=len(sizes)) as bar:

            def record(prediction: dict[str, Any]) -> None:
                bar.update()
                if predictions is not None:
                    predictions.write(json_line(prediction) + "\n")
                if page_file is not None:
                    page.add(prediction)

            def order_many(paragraphs: list[Paragraph]) -> Iterable[Ordering]:
                return tally.counting(workers.map(Request().orderings, paragraphs))

            if in_rows:
                report = evaluate_rows_with(order_many, decoder, corpora, arguments.by, record, model)
            else:
                report = evaluate_with(order_many, decoder, corpora[arguments.file], record, model)
        warnings = tally.messages() + _warnings(report, sizes.count(1))
        if page_file is not None:
            page_file.write(page.html(report, shared.page_facts(arguments), warnings))
    warn(*warnings)
    show(json_line(report) if arguments.json else (format_rows if in_rows else format_report)(report))


def _warnings(report: dict[str, Any], single: int) -> list[str]:
    warnings = []
    if report["empty_paragraphs"]:
        warnings.append(f"paragraphs left out for having no sentence: {report['empty_paragraphs']}")
    if single:
        warnings.append(
            f"paragraphs of one sentence, which count as perfect: {single} of {report['paragraphs']}"
        )
    return warnings

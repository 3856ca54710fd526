"""`pairwise evaluate`"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from tqdm import tqdm

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.terminal import json_line, printable, show, tell
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError, OptionError
from pairwise_plugins.evaluation import evaluate
from pairwise_plugins.files import atomic_text
from pairwise_plugins.orderer import check_decodable, truncation_message

_LABELS = {
    "accuracy": "Acc",
    "tau": "tau",
    "pmr": "PMR",
    "pair_accuracy": "P-Acc",
    "sentence_accuracy": "Acc (micro)",
    "rouge_s": "Rouge-S",
    "lcs": "LCS",
    "window_1": "window 1",
    "window_2": "window 2",
    "window_3": "window 3",
}


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "score a model on paragraphs that are in their true order"
    parser = commands.add_parser("evaluate", help=summary, description=summary)
    parser.add_argument("file", metavar="FILE", help="a corpus file, - for standard input, or a hub data set")
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    parser.add_argument("--limit", type=shared.positive, metavar="N", help="use the first N paragraphs")
    parser.add_argument("--predictions", metavar="FILE", help="write each paragraph's order and scores here")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    """Print the report, and write the predictions if asked."""
    decoder = shared.chosen_decoder(arguments)
    if arguments.predictions == "-":
        raise OptionError("--predictions needs a file, since the report goes to standard output")
    if arguments.predictions and Path(arguments.predictions).resolve() == Path(arguments.file).resolve():
        raise OptionError("--predictions would replace the corpus; name another file")
    paragraphs = load_corpus(arguments.file, split="test", limit=arguments.limit, format=arguments.format)
    total = sum(len(paragraph) > 0 for paragraph in paragraphs)
    if not total:
        raise InputError(f"{arguments.file} has no sentences to evaluate")
    for paragraph in paragraphs:
        check_decodable(paragraph, decoder)
    with atomic_text(arguments.predictions) if arguments.predictions else nullcontext() as predictions:
        orderer = shared.chosen_orderer(arguments, decoder)
        with tqdm(total=total, unit="paragraph", disable=None, leave=False) as bar:

            def record(prediction: dict[str, Any]) -> None:
                bar.update()
                if predictions is not None:
                    predictions.write(json_line(prediction) + "\n")

            report = evaluate(orderer, paragraphs, on_prediction=record)
    if report["truncated_sentences"]:
        tell(f"warning: {truncation_message(report['truncated_sentences'])}")
    if report["empty_paragraphs"]:
        tell(f"warning: paragraphs left out for having no sentence: {report['empty_paragraphs']}")
    if single := sum(len(paragraph) == 1 for paragraph in paragraphs):
        tell(f"warning: paragraphs of one sentence, which count as perfect: {single} of {total}")
    show(json_line(report) if arguments.json else format_report(report))


def format_report(report: dict[str, Any]) -> str:
    """The report as a small table, in the papers' units: tau as it is, the rest as percentages."""
    lines = [f"{'':12}{'score':>7}   95% interval"]
    for name, label in _LABELS.items():
        if report.get(name) is None:
            continue
        values = report[name], *report["intervals"][name]
        score, low, high = (f"{value:.3f}" if name == "tau" else f"{100 * value:.2f}" for value in values)
        lines.append(f"{label:12}{score:>7}   {low} to {high}")
        if name == "pair_accuracy" and report["pair_accuracy_std"] is not None:
            lines[-1] += f"   (standard deviation {100 * report['pair_accuracy_std']:.2f})"
    lines += [
        f"{'paragraphs':12}{report['paragraphs']:>7}",
        f"{'signature':12}{printable(report['signature'])}",
    ]
    return "\n".join(lines)

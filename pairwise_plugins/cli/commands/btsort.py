"""`pairwise btsort`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import OptionError
from pairwise_plugins.inputs import files_read
from pairwise_plugins.integrations.btsort.corpora import read_test_set
from pairwise_plugins.integrations.btsort.pairs import Row
from pairwise_plugins.integrations.btsort.predict import predict
from pairwise_plugins.integrations.btsort.prepare import SPLITS, prepare
from pairwise_plugins.integrations.btsort.sort import score_results
from pairwise_plugins.integrations.btsort.tsv import write_rows
from pairwise_plugins.support.outputs import open_output, output_file
from pairwise_plugins.views.scores import format_report
from pairwise_plugins.views.terminal import json_line, printable, progress, show, tell

_PREDICTIONS = "test_results.tsv"


def add_parser(commands: shared.Commands) -> None:
    """Declare the command and its four subcommands."""
    summary = "read and write B-TSort's files and checkpoints"
    parser = commands.add_parser("btsort", help=summary, description=summary)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (_add_prepare, _add_predict, _add_import, _add_sort):
        add(subcommands)


def _add_prepare(commands: shared.Commands) -> None:
    summary = "write train.tsv, dev.tsv and test.tsv from corpora"
    parser = shared.add_command(commands, "prepare", _run_prepare, summary)
    for split, name in SPLITS.items():
        parser.add_argument(f"--{split}", metavar="FILE", help=f"the corpus or hub data set for {name}.tsv")
    shared.add_output_folder_arguments(parser)
    shared.add_format_argument(parser)
    shared.add_limit_argument(parser)
    _add_seed(parser, "the directions of the test pairs")


def _run_prepare(arguments: argparse.Namespace) -> None:
    corpora = {split: source for split in SPLITS if (source := getattr(arguments, split)) is not None}
    if not corpora:
        raise OptionError("there is nothing to prepare; pass --train, --validation or --test")
    paths = prepare(
        corpora,
        arguments.output,
        seed=arguments.seed,
        limit=arguments.limit,
        overwrite=arguments.overwrite,
        **shared.reading_options(arguments),
    )
    tell(f"wrote {', '.join(map(str, paths))}")


def _add_predict(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "predict", _run_predict, "write a test_results.tsv with any model")
    parser.add_argument("file", metavar="FILE", help="a test.tsv, a corpus file or a hub data set")
    shared.add_output_file_arguments(parser, _PREDICTIONS)
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    parser.add_argument(
        "--one-way", action="store_true", help="judge a row by P(A,B) alone, as the authors' classifier does"
    )
    shared.add_limit_argument(parser)
    _add_seed(parser, "the directions of a corpus's pairs, and the shuffles")


def _run_predict(arguments: argparse.Namespace) -> None:
    inputs = files_read([arguments.file], [arguments.model])
    target = output_file(arguments.output, _PREDICTIONS, inputs=inputs, overwrite=arguments.overwrite)
    reading = shared.reading_options(arguments)
    documents = read_test_set(arguments.file, seed=arguments.seed, limit=arguments.limit, **reading)
    orderer = shared.chosen_orderer(arguments, "auto")
    judged = predict(orderer, documents, one_way=arguments.one_way, seed=arguments.seed)
    with open_output(target) as stream:
        for document in progress(judged, len(documents)):
            write_rows(stream, map(_for_terminal, document.rows()) if stream.isatty() else document.rows())
    if target != "-":
        tell(f"wrote {target}")


def _for_terminal(row: Row) -> Row:
    return tuple(printable(str(cell)) for cell in row)


def _add_import(commands: shared.Commands) -> None:
    summary = "convert a checkpoint of the authors' classifier"
    parser = shared.add_command(commands, "import", _run_import, summary)
    parser.add_argument(
        "folder", type=shared.path, metavar="DIR", help="a folder with config.json and the weights"
    )
    shared.add_output_folder_arguments(parser)
    parser.add_argument(
        "--tokenizer",
        help="a folder or hub id (default: the one in DIR, or else google-bert/bert-base-uncased)",
    )
    parser.add_argument(
        "--max-seq-length", type=shared.positive, metavar="N", help="the most tokens in a pair (default: 105)"
    )
    parser.add_argument("--local-files-only", action="store_true", help="never use the network")


def _run_import(arguments: argparse.Namespace) -> None:
    from pairwise_plugins.integrations.btsort.classifier import import_classifier  # needs torch

    import_classifier(
        arguments.folder,
        arguments.output,
        tokenizer=arguments.tokenizer,
        max_length=arguments.max_seq_length,
        overwrite=arguments.overwrite,
        local_files_only=arguments.local_files_only,
    )
    tell(f"wrote {arguments.output}")


def _add_sort(commands: shared.Commands) -> None:
    parser = shared.add_command(commands, "sort", _run_sort, "score a test_results.tsv with any decoder")
    parser.add_argument("file", metavar="FILE", help="a test_results.tsv, or - for standard input")
    shared.add_text_arguments(parser)
    shared.add_decoder_arguments(parser, default="topological")
    _add_seed(parser, "the numbering of the sentences")
    parser.add_argument(
        "--gold-numbering",
        action="store_true",
        help="number the sentences by gold position, as the authors' script does; this inflates the figures",
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")


def _run_sort(arguments: argparse.Namespace) -> None:
    decoder = shared.chosen_decoder(arguments)
    report = score_results(
        arguments.file,
        decoder,
        seed=arguments.seed,
        gold_numbering=arguments.gold_numbering,
        **shared.reading_options(arguments),
    )
    show(json_line(report) if arguments.json else format_report(report))


def _add_seed(parser: argparse.ArgumentParser, purpose: str) -> None:
    usage = f"for {purpose} (default: 0)"
    parser.add_argument("--seed", type=shared.non_negative, default=0, metavar="N", help=usage)

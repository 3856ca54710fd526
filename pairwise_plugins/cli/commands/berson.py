"""`pairwise berson`"""

import argparse

from pairwise_plugins.answers.constraints import unconstrained
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import InputError
from pairwise_plugins.inputs import files_read
from pairwise_plugins.integrations.berson.output_order import output_order_lines
from pairwise_plugins.integrations.berson.patching import patch_code
from pairwise_plugins.orderer import check_decodable
from pairwise_plugins.support.outputs import open_output, output_file
from pairwise_plugins.views.terminal import printable, progress, show, tell

_PREDICTIONS = "output_order.txt"


def add_parser(commands: shared.Commands) -> None:
    """Declare the command and its subcommands."""
    summary = "exchange checkpoints and predictions with the code of BERSON's authors"
    parser = commands.add_parser("berson", help=summary, description=summary)
    subcommands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_patch(subcommands)
    _add_import(subcommands)
    _add_predict(subcommands)


def _add_patch(commands: shared.Commands) -> None:
    summary = "make a copy of the authors' code run on today's torch, and take any encoder"
    parser = shared.add_command(commands, "patch", run_patch, summary)
    parser.add_argument(
        "folder", metavar="DIR", help="your copy of their repository, which is changed in place"
    )


def _add_import(commands: shared.Commands) -> None:
    summary = "convert a checkpoint of the authors' code"
    parser = shared.add_command(commands, "import", run_import, summary)
    parser.add_argument("source", metavar="DIR", help="holds the weights, config.json and vocab.txt")
    parser.add_argument("--output", required=True, metavar="DIR", help="folder for the converted model")
    parser.add_argument(
        "--heads", type=shared.positive, metavar="N", help="heads of the paragraph encoder (default: 8)"
    )
    parser.add_argument(
        "--max-seq-length", type=shared.positive, metavar="N", help="word pieces a sentence (default: 35)"
    )
    parser.add_argument(
        "--lower-case",
        action=argparse.BooleanOptionalAction,
        help="whether the model was trained on lower-cased text (default: as its tokenizer's files suggest)",
    )
    parser.add_argument(
        "--backbone",
        metavar="NAME",
        help="for a model trained with BersonBackbone: its backbone, such as ALBERT",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace a model in the output folder")


def _add_predict(commands: shared.Commands) -> None:
    summary = f"write a model's orders as the authors' {_PREDICTIONS}"
    parser = shared.add_command(commands, "predict", run_predict, summary)
    parser.add_argument("file", metavar="FILE", help="paragraphs in their true order, such as test.tsv")
    shared.add_output_file_arguments(parser, _PREDICTIONS, default=".")
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    shared.add_limit_argument(parser)


def run_patch(arguments: argparse.Namespace) -> None:
    """Apply the changes, and name the files."""
    changed = patch_code(arguments.folder)
    for path in changed:
        show(f"changed {printable(str(path))}")
    if not changed:
        show(f"{printable(arguments.folder)} has all the changes already")


def run_import(arguments: argparse.Namespace) -> None:
    """Convert, and say where the model is."""
    from pairwise_plugins.integrations.berson.importer import import_checkpoint

    import_checkpoint(
        arguments.source,
        arguments.output,
        heads=arguments.heads,
        max_seq_length=arguments.max_seq_length,
        lower_case=arguments.lower_case,
        overwrite=arguments.overwrite,
        backbone=arguments.backbone,
    )
    show(f"{printable(arguments.output)} holds the imported model")


def run_predict(arguments: argparse.Namespace) -> None:
    """Write a line for each paragraph that has a sentence."""
    decoder = shared.chosen_decoder(arguments)
    inputs = files_read([arguments.file], [arguments.model])
    target = output_file(arguments.output, _PREDICTIONS, inputs=inputs, overwrite=arguments.overwrite)
    corpus = load_corpus(
        arguments.file,
        split="test",
        limit=arguments.limit,
        check=lambda paragraph: check_decodable(unconstrained(paragraph), decoder),
        **shared.reading_options(arguments),
    )
    if not any(corpus):
        raise InputError(f"{arguments.file} has no sentences to order")
    orderer = shared.chosen_orderer(arguments, decoder)
    with open_output(target) as stream:
        for line in progress(output_order_lines(orderer, corpus), sum(len(one) > 0 for one in corpus)):
            stream.write(line + "\n")
    if target != "-":
        tell(f"wrote {target}")

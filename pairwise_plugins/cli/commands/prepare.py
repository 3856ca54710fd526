"""`pairwise prepare`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.preparation import CORPORA, PAPER_SIZES, prepare_corpus
from pairwise_plugins.views.terminal import show, table


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "turn the original download of a corpus into train, validation and test files"
    parser = shared.add_command(commands, "prepare", run, summary)
    parser.add_argument("corpus", choices=CORPORA, help="which corpus it is")
    parser.add_argument(
        "sources",
        nargs="+",
        type=shared.path,
        metavar="PATH",
        help="the unpacked folder; or ROCStories' two CSV files, or SIND's three JSON files",
    )
    shared.add_output_folder_arguments(parser)
    shared.add_format_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    """Write the three files, and print their sizes beside the paper's."""
    options = shared.reading_options(arguments)
    written = prepare_corpus(
        arguments.corpus, arguments.sources, arguments.output, overwrite=arguments.overwrite, **options
    )
    published = PAPER_SIZES.get(arguments.corpus)
    rows = [["split", "paragraphs", "published", "file"]]
    for split, (path, size) in written.items():
        rows.append([split, f"{size:,}", f"{published[split]:,}" if published else "-", str(path)])
    show(table(rows, "<>><"))

"""`pairwise order`"""

import argparse
import sys
from itertools import chain

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.cli.terminal import json_line, sentence_line, show, tell
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.orderer import check_decodable, ordering_record, truncation_message


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "put the sentences of each paragraph in order"
    parser = commands.add_parser("order", help=summary, description=summary)
    parser.add_argument(
        "file",
        nargs="?",
        default="-",
        metavar="FILE",
        help="JSON Lines, or a sentence a line with blank lines between paragraphs (default: standard input)",
    )
    shared.add_format_argument(parser)
    shared.add_model_arguments(parser)
    shared.add_decoder_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object for each paragraph")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    """Print each paragraph as soon as its batch is ordered."""
    decoder = shared.chosen_decoder(arguments)
    if arguments.file == "-" and sys.stdin.isatty():
        tell("type a sentence a line, then Ctrl-D")
    paragraphs = read_paragraphs(arguments.file, arguments.format)
    # Reading ahead reports a missing or unreadable file before a model has to load.
    first = next(paragraphs, None)
    if first is None:
        tell("warning: the input has no paragraphs")
        return
    check_decodable(first, decoder)
    truncated, longest = 0, 0
    orderings = shared.chosen_orderer(arguments, decoder).order_many(chain([first], paragraphs))
    for index, ordering in enumerate(orderings):
        truncated, longest = truncated + ordering.truncated, max(longest, len(ordering.indices))
        if arguments.json:
            show(json_line(ordering_record(ordering)))
        else:
            # A blank sentence would read as the end of the paragraph.
            lines = [sentence_line(sentence) for sentence in ordering.sentences if sentence.strip()]
            show("\n" * bool(index) + "\n".join(lines))
    if truncated:
        tell(f"warning: {truncation_message(truncated)}")
    if longest < 2:
        tell("warning: no paragraph has two sentences; in plain text, put each sentence on its own line")

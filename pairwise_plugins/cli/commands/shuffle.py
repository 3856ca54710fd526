"""`pairwise shuffle`"""

import argparse
import math
from contextlib import ExitStack
from pathlib import Path

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import OptionError
from pairwise_plugins.inputs import files_read
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.outputs import check_outputs, open_output, open_outputs, output_file
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.views.terminal import json_line, tell
from pairwise_plugins.views.wording import counted


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "shuffle paragraphs into items with their keys, for another system or a class to order"
    parser = shared.add_command(commands, "shuffle", run, summary)
    parser.add_argument("file", metavar="GOLD", help="paragraphs in their true order, in any format")
    shared.add_output_file_arguments(parser, "items.jsonl or items.txt")
    parser.add_argument("--seed", type=shared.non_negative, default=0, metavar="N", help="default: 0")
    parser.add_argument(
        "--labels",
        metavar="ABCD",
        help="write labelled text, unless the output ends in .jsonl; also PQRS or 1234",
    )
    parser.add_argument(
        "--keys",
        metavar="FILE",
        help="write the keys here, and not in the output (for text: OUTPUT.keys.jsonl)",
    )
    parser.add_argument("--never-in-order", action="store_true", help="never leave an item in its true order")
    parser.add_argument(
        "--min-confidence",
        type=_probability,
        metavar="P",
        help="keep only items whose true order the model chooses, with at least this probability",
    )
    shared.add_limit_argument(parser)
    shared.add_model_arguments(parser)
    shared.add_format_argument(parser)
    shared.add_context_arguments(parser)


def _probability(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f"expected a probability from 0 to 1, not {text!r}")
    return value


def run(arguments: argparse.Namespace) -> None:
    """Write the items, and the keys if they go apart."""
    from pairwise_plugins.evaluation.outside import shuffling
    from pairwise_plugins.evaluation.outside.items import make_items
    from pairwise_plugins.views.exercises import item_text

    labels, uses_model = arguments.labels, arguments.min_confidence is not None
    if labels is not None:
        shuffling.check_labels(labels)
    if arguments.model and not uses_model:
        raise OptionError("--model only serves to choose items; pass --min-confidence too")
    is_text = labels is not None and not arguments.output.lower().removesuffix(".gz").endswith(".jsonl")
    output, keys = _outputs(arguments, is_text)

    def check(paragraph: Paragraph) -> None:
        if labels is not None:
            shuffling.labels_for(len(paragraph), labels)

    options = shared.reading_options(arguments)
    read = load_corpus(arguments.file, split="test", limit=arguments.limit, check=check, **options)
    records = make_items(
        read,
        seed=arguments.seed,
        labels=labels,
        never_in_order=arguments.never_in_order,
        exercises=is_text,
        min_confidence=arguments.min_confidence,
        orderer=shared.chosen_orderer(arguments, "auto") if uses_model else None,
    )
    with ExitStack() as stack:
        items, [key_file] = stack.enter_context(open_output(output)), open_outputs(stack, [keys])
        for number, record in enumerate(records):
            question = shuffling.question_record(record)
            if is_text:
                if number > 0:
                    items.write("\n")
                items.write(item_text(question))
            else:
                items.write(json_line(record if key_file is None else question) + "\n")
            if key_file is not None:
                key_file.write(json_line(record) + "\n")
    if output != "-":
        written = f"wrote {counted(len(records), 'item')} to {output}"
        tell(f"{written}, and the keys to {keys}" if keys else written)


def _outputs(arguments: argparse.Namespace, is_text: bool) -> tuple[StrPath, StrPath | None]:
    """The checked files for the items and for the keys."""
    models = [] if arguments.min_confidence is None else [arguments.model]
    name = "items.txt" if is_text else "items.jsonl"
    inputs = files_read([arguments.file], models)
    output = output_file(arguments.output, name, inputs=inputs, overwrite=arguments.overwrite)
    keys = arguments.keys
    if is_text and keys is None:
        if output == "-":
            raise OptionError("labelled text has no keys in it; name a file for them with --keys")
        keys = Path(output).with_name(f"{Path(output).stem}.keys.jsonl")
    named = {"output": None if output == "-" else output, "keys": keys}
    check_outputs(named, files_read([arguments.file], models), overwrite=arguments.overwrite)
    return output, keys

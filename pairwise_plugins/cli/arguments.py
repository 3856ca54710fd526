"""Arguments that several commands share."""

import argparse
import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from pairwise_plugins.answers.dates import DATES
from pairwise_plugins.checkpoints.catalog import DEFAULT, chosen_model
from pairwise_plugins.data.readers import READERS
from pairwise_plugins.data.records import ON_ERROR, ContextOptions
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.onnx_backend.choice import BACKENDS
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.registry import create_decoder
from pairwise_plugins.sharding import Workers, run_sharded
from pairwise_plugins.text.document import UNITS

Commands: TypeAlias = "argparse._SubParsersAction[Any]"


def add_command(
    commands: Commands, name: str, run: Callable[[argparse.Namespace], None], summary: str
) -> argparse.ArgumentParser:
    """The parser of a new command, which calls `run` with its arguments."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=summary, description=summary)
    parser.set_defaults(run=run, parser=parser)
    return parser


def key_value(text: str) -> tuple[str, Any]:
    """`KEY=VALUE`, with the value read as JSON if it is JSON and as text if not."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    with suppress(ValueError):
        value = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    return key.replace("-", "_"), value


def positive(text: str) -> int:
    """A whole number above zero."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def non_negative(text: str) -> int:
    """A whole number from zero up, such as an index or a seed."""
    if not text.strip().isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)


def path(text: str) -> Path:
    """A file or a folder, where a standard stream will not do."""
    if text in ("", "-"):
        raise argparse.ArgumentTypeError(f"expected a path, not {text!r}")
    return Path(text).expanduser()


def add_text_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """The reading arguments that apply to a file of any format."""
    group = parser.add_argument_group("reading the input")
    group.add_argument("--encoding", help="such as cp1251 (default: UTF-8, UTF-16 or Windows-1252, detected)")
    group.add_argument(
        "--on-error", choices=ON_ERROR, help="at a bad record: stop (the default), or skip and count it"
    )
    return group


def add_format_argument(parser: argparse.ArgumentParser) -> None:
    """`--format` and the other arguments that `reading_options` reads."""
    group = add_text_arguments(parser)
    group.add_argument("--format", choices=list(READERS), help="the file's format (default: detected)")
    group.add_argument("--delimiter", metavar="CHARACTER", help="between a table's cells (default: detected)")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table has a row of column names (default: detected)",
    )
    group.add_argument(
        "--columns",
        type=lambda text: text.split(","),
        metavar="A,B,...",
        help="the columns or fields that hold the sentences, by name or by number from 1",
    )
    group.add_argument(
        "--group-by",
        metavar="COLUMN",
        help="with a sentence a row: its paragraph's column, or several as A,B",
    )
    group.add_argument(
        "--order-by",
        metavar="COLUMN",
        help="the column of positions, dates, or an answer key as COLUMN:indices or COLUMN:ranks; or none",
    )
    group.add_argument(
        "--language", metavar="CODE", help="for splitting prose into sentences (default: detected)"
    )


def add_unit_argument(parser: argparse.ArgumentParser) -> None:
    """`--unit`, which `reading_options` reads too."""
    parser.add_argument(
        "--unit", choices=UNITS, help="what moves in running text (default: it follows from the text)"
    )


def add_context_arguments(parser: argparse.ArgumentParser) -> None:
    """`--context` and `--context-column`, which `reading_options` reads too."""
    group = parser.add_argument_group("context", "A question or title, which is read but not ordered.")
    either = group.add_mutually_exclusive_group()
    either.add_argument("--context", metavar="TEXT", help="the same one for every paragraph")
    either.add_argument(
        "--context-column",
        metavar="NAME",
        help="the column or field with each paragraph's (default: context)",
    )


def add_dates_argument(parser: argparse.ArgumentParser) -> None:
    """`--dates`."""
    parser.add_argument(
        "--dates",
        choices=DATES,
        default="auto",
        help="how to read dates that open every unit; off leaves the order to the model (default: auto)",
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `read_paragraphs`, `check_file` and `load_corpus` that the command line gives."""
    given = {
        name: getattr(arguments, name, None) for name in ("format", "unit", *ContextOptions.__annotations__)
    }
    return {name: value for name, value in given.items() if value is not None}


def add_decoder_arguments(parser: argparse.ArgumentParser, default: str = "auto") -> None:
    """The arguments that `chosen_decoder` reads."""
    parser.add_argument("--decoder", default=default, help=f"see pairwise list (default: {default})")
    parser.add_argument(
        "--decoder-option",
        type=key_value,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="an option of the decoder, such as width=16",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments that `chosen_orderer` reads."""
    parser.add_argument(
        "--model",
        help="a name from pairwise list, a folder or a hub id (default: PAIRWISE_MODEL, or default)",
    )
    parser.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="what runs the model (default: onnx for a pretrained or exported model on a CPU, else torch)",
    )
    parser.add_argument(
        "--device",
        help="such as cpu, cuda:1 or mps (default: cpu for a pretrained or exported model, else any GPU)",
    )
    parser.add_argument(
        "--dtype",
        help="run in torch, in float32, bfloat16 or float16 (torch's default: float32, but multiplying in "
        "bfloat16 on a CUDA card that has it)",
    )
    parser.add_argument("--local-files-only", action="store_true", help="never use the network")


def add_limit_argument(parser: argparse.ArgumentParser) -> None:
    """`--limit`, on the number of paragraphs."""
    parser.add_argument("--limit", type=positive, metavar="N", help="use each file's first N paragraphs")


def add_overwrite_argument(parser: argparse.ArgumentParser) -> None:
    """`--overwrite`, for all of a command's outputs."""
    parser.add_argument("--overwrite", action="store_true", help="replace an output that is not empty")


def add_output_folder_arguments(parser: argparse.ArgumentParser) -> None:
    """`--output` and `--overwrite`, for a command that fills a folder."""
    parser.add_argument("--output", type=path, required=True, metavar="DIR", help="a new or empty folder")
    add_overwrite_argument(parser)


def add_output_file_arguments(parser: argparse.ArgumentParser, name: str, default: str | None = None) -> None:
    """`--output` and `--overwrite`, for `output_file`. In a folder, the file is called `name`."""
    usage = f"a file, a folder for {name}, or - for standard output"
    if default:
        usage += f" (default: {default})"
    parser.add_argument("--output", default=default, required=not default, metavar="PATH", help=usage)
    add_overwrite_argument(parser)


def add_report_argument(parser: argparse.ArgumentParser, content: str) -> None:
    """`--report`, for a page that shows `content`."""
    parser.add_argument("--report", metavar="FILE.html", help=f"write a self-contained page with {content}")


def page_facts(arguments: argparse.Namespace) -> dict[str, str]:
    """What a page says of the command that made it."""
    facts = {
        "Input": "standard input" if arguments.file == "-" else arguments.file,
        "Model": str(chosen_model(arguments.model) or DEFAULT),
    }
    if "decoder" in arguments:
        options = (f"{key}={value}" for key, value in arguments.decoder_option)
        facts["Decoder"] = ", ".join([arguments.decoder, *options])
    return facts


def chosen_decoder(arguments: argparse.Namespace) -> Decoder:
    """The decoder that the command line names."""
    return create_decoder(arguments.decoder, **dict(arguments.decoder_option))


def loading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords for `Orderer.from_pretrained` that the command line gives."""
    return {name: getattr(arguments, name) for name in ("backend", "device", "dtype", "local_files_only")}


def chosen_orderer(arguments: argparse.Namespace, decoder: str | Decoder) -> Orderer:
    """The model that the command line names."""
    return Orderer.from_pretrained(arguments.model, decoder=decoder, **loading_options(arguments))


def run_with_workers(
    command: Callable[[argparse.Namespace, Workers], None], arguments: argparse.Namespace
) -> None:
    """Run `command` once, with the command line's model in every launched process."""

    def load(device: str | None) -> Orderer:
        options = loading_options(arguments)
        options["device"] = device
        return Orderer.from_pretrained(arguments.model, decoder=chosen_decoder(arguments), **options)

    run_sharded(partial(command, arguments), load, device=arguments.device)

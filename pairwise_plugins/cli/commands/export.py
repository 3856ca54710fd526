"""`pairwise export`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.data.corpus import load_corpus
from pairwise_plugins.errors import OptionError
from pairwise_plugins.views.terminal import show, warn

_CHECKED_PARAGRAPHS = 100


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    parser = shared.add_command(
        commands, "export", run, "write a model in the form that another runtime reads"
    )
    parser.add_argument("model", metavar="MODEL", help="a name from pairwise list, a folder or a hub id")
    parser.add_argument(
        "--to",
        required=True,
        choices=["onnx", "transformers"],
        help="onnx: a copy that is quick on a CPU; transformers: the trained backbone, for AutoModel",
    )
    shared.add_output_folder_arguments(parser)
    parser.add_argument("--local-files-only", action="store_true", help="never use the network")
    group = parser.add_argument_group("with --to onnx")
    group.add_argument("--float32", action="store_true", help="do not quantise to 8 bits: exact, but slower")
    group.add_argument(
        "--check",
        metavar="FILE",
        help=f"compare with torch on this corpus's first {_CHECKED_PARAGRAPHS} paragraphs (default: samples)",
    )


def run(arguments: argparse.Namespace) -> None:
    """Export the model."""
    if arguments.to == "onnx":
        _to_onnx(arguments)
    else:
        _to_transformers(arguments)


def _to_transformers(arguments: argparse.Namespace) -> None:
    if arguments.float32 or arguments.check is not None:
        raise OptionError("--float32 and --check apply only with --to onnx")
    from pairwise_plugins.hosts.transformers_export import export_transformers

    export_transformers(
        arguments.model,
        arguments.output,
        overwrite=arguments.overwrite,
        local_files_only=arguments.local_files_only,
    )
    show(f"Exported to {arguments.output}.")


def _to_onnx(arguments: argparse.Namespace) -> None:
    from pairwise_plugins.onnx_backend.export import export_onnx

    file = arguments.check
    found = export_onnx(
        arguments.model,
        arguments.output,
        quantize=not arguments.float32,
        check=None if file is None else load_corpus(file, split="validation", limit=_CHECKED_PARAGRAPHS),
        overwrite=arguments.overwrite,
        local_files_only=arguments.local_files_only,
    )
    comparison = f"{found.same_orders} of {found.paragraphs} orders are the same (tau {found.tau:.2f})"
    if found.mean_difference is not None:
        comparison += f", and pair probabilities differ by {found.mean_difference:.3f} on average"
    show(f"Exported in {'int8' if found.quantized else 'float32'}. Against torch, {comparison}.")
    if not found.holds:
        remedy = "use it with --backend torch"
        if found.quantized:
            remedy = f"export it again with --float32, or {remedy}"
        warn(f"the exported model disagrees with torch; {remedy}")

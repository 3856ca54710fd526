"""`pairwise serve`"""

import argparse
import re

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import PairwiseError


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    parser = shared.add_command(commands, "serve", run, "serve a web UI and an HTTP API")
    add = parser.add_argument
    add("--host", type=_host, default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=shared.non_negative, default=8000, help="0 takes a free one (default: 8000)")
    add(
        "--allow-host",
        type=_host,
        action="append",
        default=[],
        metavar="NAME",
        help="another name or address by which clients reach this server; repeatable",
    )
    add(
        "--allow-origin",
        type=_origin,
        action="append",
        default=[],
        metavar="URL",
        help="a site whose pages may call this server, such as https://example.org; repeatable",
    )
    shared.add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    """Load the model, and answer until told to stop."""
    try:
        from pairwise_plugins.server.serving import serve
    except ModuleNotFoundError as error:
        advice = "in this project's folder, run pip install '.[serve]'"
        raise PairwiseError(
            f"the server needs the extra serve ({error.name} is missing); {advice}"
        ) from error
    serve(
        arguments.model,
        host=arguments.host,
        port=arguments.port,
        allow_host=arguments.allow_host,
        allow_origin=arguments.allow_origin,
        **shared.loading_options(arguments),
    )


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[\da-fA-F.]*(:[\da-fA-F.]*){2,}", text):
        raise argparse.ArgumentTypeError(f"expected a name or an address with no port, not {text!r}")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z-]+://[^/*\s]+/?", text):
        raise argparse.ArgumentTypeError(f"expected a site such as https://example.org, not {text!r}")
    return text.removesuffix("/").lower()

"""`pairwise serve`"""

import argparse
import re

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.errors import PairwiseError
from pairwise_plugins.orderer import Orderer
from pairwise_plugins.views.terminal import tell, warn

_EVERY_ADDRESS = ("0.0.0.0", "::")


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    parser = shared.add_command(commands, "serve", run, "serve a page to work in, and an HTTP API")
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
        from pairwise_plugins.server.app import create_app
        from pairwise_plugins.server.listening import create_server, listen
        from pairwise_plugins.server.models import Models
    except ModuleNotFoundError as error:
        advice = "in this project's folder, run pip install '.[serve]'"
        raise PairwiseError(
            f"the server needs the extra serve ({error.name} is missing); {advice}"
        ) from error

    def load(model: str | None) -> Orderer:
        return shared.chosen_orderer(argparse.Namespace(**vars(arguments) | {"model": model}), "auto")

    host = "localhost" if arguments.host in _EVERY_ADDRESS else arguments.host
    names = [f"[{name}]" if ":" in name else name for name in (host, *arguments.allow_host)]
    with listen(arguments.host, arguments.port) as listener:
        app = create_app(Models(load(arguments.model), load), names, arguments.allow_origin)
        if arguments.host in _EVERY_ADDRESS and not arguments.allow_host:
            warn("a request must still name this machine as localhost; add its other names with --allow-host")
        tell(f"serving at http://{names[0]}:{listener.getsockname()[1]}/ (Ctrl-C stops it)")
        create_server(app).run([listener])


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+|[\da-fA-F.]*(:[\da-fA-F.]*){2,}", text):
        raise argparse.ArgumentTypeError(f"expected a name or an address with no port, not {text!r}")
    return text


def _origin(text: str) -> str:
    if not re.fullmatch(r"[a-z-]+://[^/*\s]+/?", text):
        raise argparse.ArgumentTypeError(f"expected a site such as https://example.org, not {text!r}")
    return text.removesuffix("/").lower()

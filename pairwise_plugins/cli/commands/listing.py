"""`pairwise list`"""

import argparse

from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.registry import list_decoders, list_encoders, list_hosts
from pairwise_plugins.views.terminal import json_line, printable, show

_KINDS = {"encoders": list_encoders, "decoders": list_decoders, "hosts": list_hosts}


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "list the encoders, decoders and hosts, plugins included"
    parser = commands.add_parser("list", help=summary, description=summary)
    parser.add_argument("kind", nargs="?", choices=list(_KINDS), help="print only these, a name a line")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    """Print the names. No plugin is imported."""
    names = {kind: lister() for kind, lister in _KINDS.items() if arguments.kind in (None, kind)}
    if arguments.json:
        show(json_line(names))
    elif arguments.kind:
        show("\n".join(map(printable, names[arguments.kind])))
    else:
        show("\n".join(f"{kind}: {printable(', '.join(found))}" for kind, found in names.items()))

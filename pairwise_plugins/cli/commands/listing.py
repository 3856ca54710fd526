"""`pairwise list`"""

import argparse
from dataclasses import asdict
from typing import Any

from pairwise_plugins.checkpoints.catalog import PretrainedModel, list_models
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.cli import arguments as shared
from pairwise_plugins.onnx_backend.first_use import first_use
from pairwise_plugins.registry import list_decoders, list_encoders, list_hosts
from pairwise_plugins.views.terminal import json_line, printable, show

_KINDS = {"encoders": list_encoders, "decoders": list_decoders, "hosts": list_hosts}


def add_parser(commands: shared.Commands) -> None:
    """Declare the command."""
    summary = "list the encoders, decoders and hosts, plugins included, and the pretrained models"
    parser = shared.add_command(commands, "list", run, summary)
    parser.add_argument("kind", nargs="?", choices=[*_KINDS, "models"], help="print only these")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(arguments: argparse.Namespace) -> None:
    """Print the names, and describe the models. No plugin is imported."""
    names: dict[str, Any] = {kind: find() for kind, find in _KINDS.items() if arguments.kind in (None, kind)}
    models = list_models() if arguments.kind in (None, "models") else []
    if arguments.json:
        show(json_line(names | {"models": list(map(asdict, models))} if models else names))
    elif arguments.kind in names:
        show("\n".join(map(printable, names[arguments.kind])))
    else:
        lines = [f"{kind}: {printable(', '.join(found))}" for kind, found in names.items()]
        show("\n".join([*lines, "models:", *map(_describe, models)]))


def _describe(model: PretrainedModel) -> str:
    when = "only to train it or run it in torch" if (model.folder / ONNX_FOLDER).is_dir() else "when needed"
    facts = {
        "good at": f"{model.good_at} ({model.title})",
        "languages": " ".join(model.languages),
        "texts": ", ".join(model.texts),
        "backbone": f"{model.backbone} ({model.download_megabytes} MB, downloaded {when})",
        "first use": _first_use(model),
        "terms": model.terms,
    }
    return "\n".join([f"  {model.name}", *(f"    {label}: {fact}" for label, fact in facts.items())])


def _first_use(model: PretrainedModel) -> str:
    needs = first_use(model)
    if needs.download_megabytes:
        return "downloads the backbone, and converts it"
    return "converts the backbone, which is on this machine" if needs.conversion else "ready on this machine"

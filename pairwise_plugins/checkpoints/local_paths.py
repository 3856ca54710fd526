"""A checkpoint's config without the paths of the machine that it was trained on."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import PureWindowsPath
from typing import Any

from pairwise_plugins.data.data_sets import is_data_set_name
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.support.spelling import spell

# These keys of the history hold prose or a formula, in which a slash means nothing.
_FREE_TEXT = ("notes", "signature")
_ABSOLUTE = re.compile(r"~?/[^/]+/|[A-Za-z]:[\\/]")


def without_local_paths(config: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """`config` with each local path cut to its last part, and what each of those paths became.

    Raises:
        CheckpointError: The model needs a local path to load.
    """
    backbones = _backbone_names(config)
    public = config | {
        key: _mapped(config[key], lambda text: backbones.get(text, text))
        for key in ("host", "encoder", "backbones")
    }
    for text in _strings([public["host"], public["encoder"]]):
        if _ABSOLUTE.match(text) or (_is_path(text) and _exists(text)):
            raise CheckpointError(
                f"this model's options name the local path {text}, so it would not load from the hub; "
                "use a name that works on any machine"
            )
    records = {key: config[key] for key in ("history", "calibration") if key in config}
    names = {text: _last_part(text) for text in _strings(records) if _is_path(text)} | backbones
    return public | _mapped(records, lambda text: names.get(text, text)), names


def _backbone_names(config: dict[str, Any]) -> dict[str, str]:
    """New names for the backbones that came from folders. A checkpoint tells its backbones apart by name."""
    names: dict[str, str] = {}
    taken = {backbone["name"] for backbone in config["backbones"]}
    for backbone in config["backbones"]:
        if config["light"] and "fingerprint" in backbone:
            raise CheckpointError(
                f"this light model needs its backbone's folder, {backbone['source']}, so it would not load "
                f"from the hub; use a backbone from the hub, or drop {spell('light')}"
            )
        if config["light"] or re.search("@[0-9a-f]{40}$", backbone["source"]):
            continue  # it is from the hub
        name = _last_part(backbone["name"])
        while name in taken:
            name += "_"
        taken.add(name)
        names |= {text: name for text in (backbone["name"], backbone["source"]) if _is_path(text)}
    return names


def _is_path(text: str) -> bool:
    """Whether `text` names a folder on the way to something. `owner/name` does so only if it exists here."""
    if "\\" in text or _ABSOLUTE.match(text):
        return True
    if "/" not in text or "://" in text:
        return False
    return _exists(text) or text.count("/") > 1 or not is_data_set_name(text)


def _exists(text: str) -> bool:
    return os.path.exists(text)  # noqa: PTH110 (a Path raises for a text that is too long to be one)


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name  # it knows both kinds of separator


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        yield from _strings([item for key, item in value.items() if key not in _FREE_TEXT])


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    return change(value) if isinstance(value, str) else value

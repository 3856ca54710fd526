"""Which settings of a run's recipe and backbones differ from those of the config that it started from."""

import json
import shlex
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from pairwise_plugins.experiments.entries import Options

# A model's keys that change neither its weights nor its answers.
_PRESENTATION = {"label", "tables", "corpora", "cost", "searches", "optional"}
# In these sections, a new entry overrides nothing.
_NAMED = {"backbones", "corpora", "models", "decoders"}


def overridden_settings(before: Options, after: Options) -> dict[str, str]:
    """The new value of each such setting, by its dotted key."""
    old, new = dict(_leaves(before)), dict(_leaves(after))
    changed = {}
    for path in {**old, **new}:
        is_new_entry = path[0] in _NAMED and path[1] not in before.get(path[0], {})
        is_same = path in old and path in new and old[path] == new[path]
        if _decides_results(path) and not is_new_entry and not is_same:
            changed[".".join(path).removeprefix("overrides.")] = _text(new.get(path))
    return changed


def settings_in_commands(commands: Iterable[str], training_options: set[str]) -> dict[str, str]:
    """The same for a run of format version 1, whose only record of them is the `--set` in its commands."""
    changed = {}
    for command in commands:
        for flag, setting in pairwise(shlex.split(command)):
            key, _, value = setting.partition("=")
            path = tuple(key.split("."))
            if flag == "--set" and (path[0] in training_options or _decides_results(path)):
                changed[key] = value
    return changed


def _decides_results(path: tuple[str, ...]) -> bool:
    match path:
        case ("training" | "overrides" | "backbones" | "validate", *_):
            return True
        case ("corpora", _, "training", *_) | ("decoders", _, "name" | "options" | "numbering", *_):
            return True
        case ("models", _, key, *_):
            return key not in _PRESENTATION
    return False


def _leaves(content: Options, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in content.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        return json.dumps(value, separators=(",", ":"))
    # A caption has no use for one machine's folders.
    return Path(value).name if Path(value).is_absolute() else value

"""A row's training options: their layers, the values that a sweep tries, and several training corpora."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from pairwise_plugins.errors import OptionError
from pairwise_plugins.experiments.config import Experiment, merged
from pairwise_plugins.experiments.entries import Options
from pairwise_plugins.training.config import DATA_OPTIONS, LIST_OPTIONS

LIMITS = ("train_limit", "validation_limit")
# Sweeping these would compare scores on different paragraphs or metrics.
_NOT_SWEPT = DATA_OPTIONS - {"train_limit"} | {"metric", "decoder"}


class _Values(list[Any]):
    """The values of a sweep, unlike a list that is a single value."""


def layered_options(experiment: Experiment, model: str, corpus: str) -> Options:
    """The options of `model` on `corpus`, in which a swept one still holds all its values."""
    entry = experiment.models[model]
    own = merged(entry.options, _swept(entry.sweep, f"models.{model}: sweep"))
    options = experiment.training
    for layer in (experiment.corpora[corpus].training, own, entry.on.get(corpus, {}), experiment.overrides):
        options = merged(options, layer)
    for name, value in options.items():
        # Where a list is the ordinary value, only a list of lists is a sweep.
        if isinstance(value, list) and value and (name not in LIST_OPTIONS or isinstance(value[0], list)):
            options[name] = _Values(value)
    return options


def choices(experiment: Experiment, model: str, corpus: str) -> list[Options]:
    """Each combination of the swept options' values, by dotted name. With no sweep, one that is empty."""
    swept = dict(_leaves(layered_options(experiment, model, corpus)))
    if refused := sorted(_NOT_SWEPT & swept.keys()):
        raise OptionError(f"models.{model}: {refused[0]} cannot be swept; give it one value")
    if twice := [name for name, values in swept.items() if any(values.count(one) > 1 for one in values)]:
        raise OptionError(f"models.{model}: the sweep of {twice[0]} lists a value twice")
    return [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]


def training_options(experiment: Experiment, model: str, corpora: Sequence[str], choice: Options) -> Options:
    """The options of one run on `corpora`. If they are several, each keeps its own limits."""
    found = [_chosen(layered_options(experiment, model, corpus), choice) for corpus in corpora]
    options = dict(found[0])
    if len(corpora) == 1:
        return options
    for name in sorted({name for one in found for name in one}):
        values = [one.get(name) for one in found]
        if name in LIMITS:
            options[name] = [
                _limit(value, at, len(corpora), f"models.{model}: {name}") for at, value in enumerate(values)
            ]
        elif values.count(values[0]) < len(values):
            raise OptionError(
                f"models.{model} trains on {' and '.join(corpora)} at once, which differ in {name}; "
                f"give the model a {name} of its own"
            )
    return options


def _limit(value: Any, index: int, count: int, where: str) -> Any:
    values = value if isinstance(value, list) else [value]
    if len(values) not in (1, count):
        raise OptionError(f"{where} has {len(values)} values for {count} corpora; give one, or one each")
    limit = values[index % len(values)]
    return sys.maxsize if limit is None else limit  # a list of limits has no way to say "all"


def _swept(sweep: Mapping[str, Any], where: str) -> Options:
    found: Options = {}
    for name, values in sweep.items():
        if not values or not isinstance(values, list | dict):
            raise OptionError(f"{where}.{name} must list the values to try")
        found[name] = _Values(values) if isinstance(values, list) else _swept(values, f"{where}.{name}")
    return found


def _leaves(options: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, _Values]]:
    for name, value in options.items():
        if isinstance(value, _Values):
            yield prefix + name, value
        elif isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{name}.")


def _chosen(value: Any, choice: Options, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _chosen(item, choice, f"{name}.{key}".removeprefix(".")) for key, item in value.items()}
    return choice.get(name, list(value)) if isinstance(value, _Values) else value

"""Reading and checking the keyword options of a plugin's factory."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from typing import Any

from pairwise_plugins.errors import OptionError


def option_defaults(factory: Callable[..., Any]) -> dict[str, Any]:
    """Every option that `factory` names, with its default (`inspect.Parameter.empty` if it has none).

    A class whose `__init__` passes `**options` on to its base also has the base's options.
    """
    if isinstance(factory, functools.partial):
        return option_defaults(factory.func) | factory.keywords
    defaults: dict[str, Any] = {}
    for parameters in _parameter_lists(factory):
        for parameter in parameters:
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                defaults.setdefault(parameter.name, parameter.default)
    return defaults


def takes_any_option(factory: Callable[..., Any]) -> bool:
    """Whether `factory` consumes `**options` itself, so that their names cannot be checked from outside."""
    if isinstance(factory, functools.partial):
        return takes_any_option(factory.func)
    return any(_has_keywords(parameters) for parameters in _parameter_lists(factory)[-1:])


def _has_keywords(parameters: list[inspect.Parameter]) -> bool:
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def _parameter_lists(factory: Callable[..., Any]) -> list[list[inspect.Parameter]]:
    if not inspect.isclass(factory):
        return [list(inspect.signature(factory).parameters.values())]
    lists = []
    for base in factory.__mro__[:-1]:
        if "__init__" in vars(base):
            lists.append(list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:])
            if not _has_keywords(lists[-1]):
                break
    return lists


def check_known(given: Iterable[str], known: Collection[str], owner: str) -> None:
    """Refuse option names outside `known`, listing the choices."""
    unknown = [name for name in given if name not in known]
    if unknown:
        choices = f"its options are {', '.join(sorted(known))}" if known else "it takes none"
        raise OptionError(f"{owner} has no option {', '.join(map(repr, unknown))}; {choices}")


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value outside `choices`."""
    if value not in list(choices):
        raise OptionError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise OptionError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def check_fraction(name: str, value: object) -> None:
    """Refuse anything but a number from 0 up to, and not including, 1."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < 1:
        raise OptionError(f"{name} must be a number from 0 to below 1, not {value!r}")

"""Reading and checking the keyword options of a plugin's factory."""

import functools
import inspect
import json
from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from typing import Any, Literal, get_args, get_origin

from pairwise_plugins.errors import OptionError


def option_names(factory: Callable[..., Any]) -> set[str]:
    """Every option that `factory` names. A class that passes `**options` to its base has the base's too."""
    if isinstance(factory, functools.partial):
        return option_names(factory.func) | set(factory.keywords)
    return {name for parameters in _parameter_lists(factory) for name in _named(parameters)}


def own_defaults(factory: Callable[..., Any]) -> dict[str, Any]:
    """The defaults in the factory's own signature (`inspect.Parameter.empty` for a required option).

    A base's are left out, since the subclass may replace them on the way.
    """
    if isinstance(factory, functools.partial):
        return own_defaults(factory.func) | factory.keywords
    return _named(next(iter(_parameter_lists(factory)), []))


def allows_value(factory: Callable[..., Any], name: str, value: object) -> bool:
    """False if the factory annotates the option `name` with a `Literal` that does not list `value`."""
    parameter = inspect.signature(factory).parameters.get(name)
    if parameter is None or get_origin(parameter.annotation) is not Literal:
        return True
    return value in get_args(parameter.annotation)


def takes_any_option(factory: Callable[..., Any]) -> bool:
    """Whether `factory` consumes `**options` itself, which a class declares with `checks_own_options`."""
    if isinstance(factory, functools.partial):
        return takes_any_option(factory.func)
    declared: bool = getattr(factory, "checks_own_options", False)
    return declared or any(map(_has_keywords, _parameter_lists(factory)[-1:]))


def is_json(value: object) -> bool:
    """Whether `value` can stand in a checkpoint's config."""
    try:
        json.dumps(value)
    except (TypeError, ValueError):
        return False
    return True


def _named(parameters: list[inspect.Parameter]) -> dict[str, Any]:
    kinds = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {parameter.name: parameter.default for parameter in parameters if parameter.kind in kinds}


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

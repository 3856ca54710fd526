"""Checking a table of settings with pydantic, which is slow to import and so is imported on first use."""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Required

from pairwise_plugins.errors import OptionError

if TYPE_CHECKING:
    from pydantic import TypeAdapter, ValidationError

# By the first word of pydantic's error type. Its own messages name Python's types, not a config file's.
_RULES = {
    "int": "be a whole number",
    "string": "be text",
    "bool": "be true or false",
    "dict": "be a table",
    "sequence": "be a list",
}


class Limits:
    """Pydantic's `gt`, `ge`, `lt` and the like, for use in `Annotated` before pydantic is imported."""

    def __init__(self, **limits: float) -> None:
        self._limits = limits

    def __get_pydantic_core_schema__(self, kind: Any, schema_of: Any) -> Any:
        return schema_of(kind) | self._limits


def check_entry(
    entry: object, kinds: Mapping[str, Any], where: str = "", required: Collection[str] = ()
) -> dict[str, Any]:
    """`entry` as validated, if it is a table with the `required` keys and only keys and types of `kinds`."""
    from pydantic import ValidationError

    try:
        return dict(_adapter(tuple(kinds.items()), tuple(required)).validate_python(entry))
    except ValidationError as error:
        raise OptionError(describe_error(error, where, kinds)) from None


@cache
def _adapter(kinds: tuple[tuple[str, Any], ...], required: tuple[str, ...]) -> "TypeAdapter[Any]":
    from pydantic import ConfigDict, TypeAdapter, with_config
    from typing_extensions import TypedDict  # before Python 3.12, pydantic refuses typing's

    keys = {key: Required[kind] if key in required else kind for key, kind in kinds}
    table = TypedDict("table", keys, total=False)  # type: ignore[misc]
    return TypeAdapter(with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))(table))


def describe_error(error: "ValidationError", where: str, options: Collection[str] = ()) -> str:
    """One line with the place, the key and the cause. Without `options`, the file is one that we wrote."""
    # A misspelt key comes first, since it also explains a missing one.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    kind, path = fault["type"], list(fault["loc"])
    if kind == "missing":
        cause = f"needs the key {path.pop()!r}"
    elif kind == "extra_forbidden" and options:
        cause = f"has no option {path.pop()!r}; its options are {', '.join(sorted(options))}"
    elif kind == "extra_forbidden":
        cause = f"has the unknown key {path.pop()!r}; upgrade pairwise-plugins"
    elif kind == "value_error":
        cause = f"is invalid: {fault['ctx']['error']}"
    else:
        rule = re.sub(r"^\w+ should |valid | after validation.*", "", fault["msg"])
        cause = f"must {_RULES.get(kind.split('_')[0], rule)}, not {fault['input']!r:.80}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
    return f"{': '.join(filter(None, (where, key)))} {cause}"

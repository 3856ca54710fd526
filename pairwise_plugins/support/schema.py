"""Pydantic's errors in the words of a config file. Opening a checkpoint uses this, without pydantic."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic_core import ValidationError

# By the first word of pydantic's error type. Its own messages name Python's types, not a config file's.
_RULES = {
    "int": "be a whole number",
    "string": "be text",
    "bool": "be true or false",
    "dict": "be a table",
    "sequence": "be a list",
}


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
    subject = ": ".join(filter(None, (where, key))) or "the config"
    return f"{subject} {cause}"

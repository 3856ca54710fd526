"""Values that JSON has no type for."""

import base64
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any


def is_missing(cell: object) -> bool:
    """None, NaN, or pandas' NA or NaT, which are known by name so that pandas need not be imported."""
    is_nan = isinstance(cell, float) and math.isnan(cell)
    return cell is None or is_nan or type(cell).__name__ in ("NAType", "NaTType")


def json_value(value: Any) -> Any:
    """`value` in JSON's own types. What is missing or infinite is None, and an array is a list."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return list(map(json_value, value))
    if isinstance(value, Mapping):
        return {str(key): json_value(item) for key, item in value.items()}
    if is_missing(value):
        return None
    is_numpy = type(value).__module__ == "numpy" and type(plain := value.tolist()) is not type(value)
    return json_value(plain) if is_numpy else as_json_string(value)


def as_json_string(value: object) -> str:
    """Bytes as Base64, a date or a time in ISO 8601, and anything else as it prints."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)

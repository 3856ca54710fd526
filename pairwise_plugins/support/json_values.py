"""Values that JSON has no type for."""

import base64
from datetime import date, time


def as_json_string(value: object) -> str:
    """Bytes as Base64, a date or a time in ISO 8601, and anything else as it prints."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)

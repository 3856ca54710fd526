"""The library's parameters as the flags of the running command, for messages."""

import argparse
import json

from pairwise_plugins.support.spelling import as_parameter


def as_flag(parser: argparse.ArgumentParser, name: str, value: object) -> str:
    """The flag whose `dest` is `name`, with any value. Without such a flag, the name stays as it is."""
    flags = [flag for action in parser._actions if action.dest == name for flag in action.option_strings]
    if not flags:
        return as_parameter(name, value)
    if value is False:
        return flags[-1]  # --no-header, or a flag that itself stores False
    if value is None or value is True:
        return flags[0]
    if isinstance(value, dict):
        return " ".join(f"{flags[0]} {key}={_text(item)}" for key, item in value.items())
    return f"{flags[0]} {_text(value)}"


def _text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return json.dumps(value) if isinstance(value, bool) else str(value)

"""A saved model that does not name an option is rebuilt with its default, so defaults never change.

Add each new encoder, host and option to `option-defaults.json`. The values that are there are never edited.
"""

import json
from pathlib import Path

import pytest

from pairwise_plugins import registry
from pairwise_plugins.support.options import is_json, own_defaults

FROZEN = json.loads((Path(__file__).parent / "option-defaults.json").read_text())


def defaults_of(key):
    kind, name = key.split(":")
    options = own_defaults(getattr(registry, f"{kind}s").factory(name))
    return json.loads(json.dumps({option: value for option, value in options.items() if is_json(value)}))


@pytest.mark.parametrize("key", FROZEN)
def test_no_default_has_changed(key):
    found = defaults_of(key)
    assert {option: found.get(option, "removed") for option in FROZEN[key]} == FROZEN[key]

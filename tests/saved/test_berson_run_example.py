"""`berson-run-v1` was saved by the patched code of BERSON's authors, after four steps on random words.

Its encoder is an ensemble of a pair encoder on a tiny T5 and `joint` on a tiny GPT-2, so its weights also
record how each backbone is read. `expected.json` has the orders that their beam search found.
"""

import json
from pathlib import Path

from pairwise_plugins import Orderer
from pairwise_plugins.integrations.berson.importer import import_checkpoint

RUN = Path(__file__).parent / "berson-run-v1"


def test_it_imports_with_the_orders_that_the_authors_code_gave(tmp_path):
    import_checkpoint(RUN, tmp_path / "model")
    orderer = Orderer.from_pretrained(tmp_path / "model", device="cpu")
    expected = json.loads((RUN / "expected.json").read_text())
    found = [list(orderer.order(one["sentences"]).indices) for one in expected]
    assert found == [one["order"] for one in expected]

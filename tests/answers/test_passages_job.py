"""The first job of docs/jobs.md, as the page has it."""

import re
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from pairwise_plugins import Orderer
from pairwise_plugins.comparator.host import ComparatorHost

STAGES = ["Rain", "This", "The cooled", "Inside", "The museum"]


def stage(passage):
    return next(at for at, start in enumerate(STAGES) if passage.startswith(start))


class Forecaster:
    """Knows the stages of rain, and that museums are none."""

    reads_context = True

    def score_paragraphs(self, paragraphs):
        [text] = paragraphs
        assert text.context == "How does rain form?"
        judge = ComparatorHost(lambda pairs: [stage(a) < stage(b) for a, b in pairs], None, 64)
        chances = np.array([0.9 if "museum" in one else 0.1 for one in text.sentences])
        return [replace(judge.score_paragraphs([text])[0], unrelated=chances)]


@pytest.mark.parametrize("is_real", [False, pytest.param(True, marks=[pytest.mark.hub, pytest.mark.slow])])
def test_it_prints_the_answer_with_its_citations(root, monkeypatch, capsys, is_real):
    monkeypatch.chdir(root)
    if not is_real:
        monkeypatch.setattr(Orderer, "from_pretrained", lambda _: Orderer(Forecaster()))
    job = (root / "docs" / "jobs.md").read_text(encoding="utf-8").split("\n## ")[1]
    code, calls = re.search(r"(?ms)^```python\n(.*?)^```\n\n(.*?)\n\n", job).groups()
    exec(code + textwrap.dedent(calls), {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"(?m)^> (.*)", job)

"""The page of `pairwise evaluate`: the scores, the scores by paragraph length, and the worst paragraphs."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from pairwise_plugins.views.html import render_page

WORST_SHOWN = 10
# The greatest length in each row. Long paragraphs are rare, so they share rows.
_LENGTH_BOUNDS = (*range(11), 15, 20, 30, 50, 100)


class EvaluationPage:
    """Takes the records that `evaluate` gives to `on_prediction`, and keeps the text of only the worst."""

    def __init__(self) -> None:
        self._rows: dict[int, list[dict[str, float]]] = defaultdict(list)
        self._worst: list[Mapping[str, Any]] = []

    def add(self, prediction: Mapping[str, Any]) -> None:
        """Count one paragraph."""
        length = len(prediction["indices"])
        self._rows[bisect_left(_LENGTH_BOUNDS, length)].append({"length": length, **prediction["metrics"]})
        if not prediction["metrics"]["pmr"]:
            self._worst = sorted([*self._worst, prediction], key=_worst_first)[:WORST_SHOWN]

    def html(self, report: Mapping[str, Any], facts: dict[str, str], warnings: Sequence[str] = ()) -> str:
        """The page for `report`, which must be of the paragraphs that were added."""
        shown = {"by_length": [self._rows[row] for row in sorted(self._rows)], "worst": self._worst}
        return render_page("evaluation.jinja", report=report, facts=facts, warnings=warnings, **shown)


def _worst_first(prediction: Mapping[str, Any]) -> tuple[float, int]:
    # Of two reversed paragraphs, the longer is less likely to be an accident.
    return prediction["metrics"]["tau"], -len(prediction["indices"])

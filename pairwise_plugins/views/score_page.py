"""The page of `pairwise score`: each text, with how well its sentences fit."""

from collections.abc import Sequence

from pairwise_plugins.answers.results import Coherence
from pairwise_plugins.views.answer import shortened, title
from pairwise_plugins.views.html import render_page

SHOWN = 50


class ScorePage:
    """Keeps the paragraphs that most need a look, so that the page's size is bounded."""

    def __init__(self) -> None:
        self._kept: list[Coherence] = []
        self._paragraphs = self._moves = self._unrelated = 0

    def add(self, rating: Coherence) -> None:
        """Consider one paragraph."""
        self._paragraphs += 1
        self._moves += rating.better_position is not None
        self._unrelated += len(rating.unrelated)
        self._kept.append(rating)
        if len(self._kept) > SHOWN:
            del self._kept[max(range(SHOWN + 1), key=lambda at: _soundness(self._kept[at]))]

    def html(self, facts: dict[str, str], warnings: Sequence[str] = ()) -> str:
        """The page."""
        counts = {"paragraphs": self._paragraphs, "moves": self._moves, "unrelated": self._unrelated}
        views = {"shortened": shortened, "heading": title}
        return render_page(
            "score.jinja", ratings=self._kept, facts=facts, warnings=warnings, **counts, **views
        )


def _soundness(rating: Coherence) -> tuple[bool, float]:
    return (
        rating.better_position is None and not rating.unrelated,
        2.0 if rating.score is None else rating.score,
    )

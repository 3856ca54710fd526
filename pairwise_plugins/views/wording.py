"""Words and figures that the pages and the terminal share."""

from pairwise_plugins.answers.display import percent as percent

#: What each policy has done with an invalid answer.
SETTLED = {"wrong": "scored as wrong", "repair": "repaired"}


def counted(count: int, noun: str) -> str:
    """Such as "1 sentence" or "1,200 sentences"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def arrow(index: int, place: int) -> str:
    """The move from `index` to `place`, such as "↑2"."""
    return "=" if index == place else f"{'↑' if place < index else '↓'}{abs(place - index)}"


def move_in_words(index: int, place: int) -> str:
    """The move from `index` to `place`, for screen readers."""
    if index == place:
        return "not moved"
    return f"moved {'up' if place < index else 'down'} {counted(abs(place - index), 'place')}"

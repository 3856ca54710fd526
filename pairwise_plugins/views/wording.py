"""Words and figures that the pages and the terminal share."""

# With one possible order, the probability is 1 but for rounding.
_CERTAIN = 1 - 1e-12
#: What each policy has done with an invalid answer.
SETTLED = {"wrong": "scored as wrong", "repair": "repaired"}


def percent(probability: float) -> str:
    """A probability that is never rounded up to a certainty, nor down to nothing."""
    if probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < _CERTAIN else f"{probability:.0%}"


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

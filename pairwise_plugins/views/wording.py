"""Words and figures that the pages and the terminal share."""

from collections.abc import Iterable

METRIC_LABELS = {
    "accuracy": "Acc",
    "tau": "tau",
    "pmr": "PMR",
    "pair_accuracy": "P-Acc",
    "sentence_accuracy": "Acc (micro)",
    "rouge_s": "Rouge-S",
    "lcs": "LCS",
    "window_1": "window 1",
    "window_2": "window 2",
    "window_3": "window 3",
    "reference_tau": "ref. tau",
    "reference_agreement": "agreement",
}
#: These run from -1 to 1; the rest are shares.
TAUS = ("tau", "reference_tau", "reference_agreement")
# With one possible order, the probability is 1 but for rounding.
_CERTAIN = 1 - 1e-12


def metric_figure(name: str, value: float) -> str:
    """A score in the papers' units: tau as it is, the rest as percentages."""
    return f"{value:.3f}" if name in TAUS else f"{100 * value:.2f}"


def interval(name: str, bounds: Iterable[float] | None) -> str:
    """A score's confidence interval, if it has one, such as "0.410 to 0.480"."""
    return " to ".join(metric_figure(name, bound) for bound in bounds or ())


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

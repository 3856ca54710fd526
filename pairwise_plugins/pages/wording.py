"""Words and figures that the pages and the terminal share."""

from collections.abc import Sequence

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


def metric_figure(name: str, value: float) -> str:
    """A score in the papers' units: tau as it is, the rest as percentages."""
    return f"{value:.3f}" if name in TAUS else f"{100 * value:.2f}"


def percent(probability: float) -> str:
    """A probability that is never rounded to a certainty."""
    if 0 < probability < 0.01:
        return "<1%"
    return ">99%" if 0.99 < probability < 1 else f"{probability:.0%}"


def counted(count: int, noun: str) -> str:
    """Such as "1 sentence" or "1,200 sentences"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def arrow(index: int, place: int) -> str:
    """The way from `index` to `place` in a list that runs downward."""
    return "=" if index == place else f"{'↑' if place < index else '↓'}{abs(place - index)}"


def moves_summary(indices: Sequence[int]) -> str:
    """How many sentences there are, and how many are not where they were."""
    moved = sum(index != place for place, index in enumerate(indices))
    return f"{counted(len(indices), 'sentence')}, {moved or 'none'} moved"

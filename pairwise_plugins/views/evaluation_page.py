"""The page of `pairwise evaluate`: the scores, the scores by paragraph length, and the worst paragraphs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

from pairwise_plugins.views import parts
from pairwise_plugins.views.markup import Content, Markup, document, tag, users_text
from pairwise_plugins.views.wording import METRIC_LABELS, TAUS, arrow, counted, metric_figure, move_in_words

WORST_SHOWN = 10
_HEADLINE = ("tau", "pmr", "accuracy", "pair_accuracy")
_MEANINGS = {
    "accuracy": "Sentences in their true place, as a mean over paragraphs",
    "tau": "Kendall's tau: 1 is the true order, 0 is chance, -1 is the reverse",
    "pmr": "Paragraphs that are entirely right",
    "pair_accuracy": "Pairs that the model judges rightly, before any search",
    "sentence_accuracy": "Sentences in their true place, as a share of all sentences",
    "rouge_s": "Pairs that the decoder's graph keeps in their true order",
    "lcs": "Sentences in the longest subsequence that is in the true order",
    "window_1": "Sentences within one place of their true one",
    "window_2": "Sentences within two places",
    "window_3": "Sentences within three places",
    "reference_tau": "Mean tau with the reference orders, in the paragraphs that have them",
    "reference_agreement": "Mean tau of the reference orders with each other",
}
# Lengths up to the first have a row each. Longer paragraphs are rarer, so they share rows.
_LENGTH_BOUNDS = (10, 15, 20, 30, 50, 100)


class EvaluationPage:
    """Takes the records that `evaluate` gives to `on_prediction`, and keeps the text of the worst alone."""

    def __init__(self) -> None:
        self._by_length: dict[int, list[Mapping[str, float]]] = defaultdict(list)
        self._worst: list[Mapping[str, Any]] = []

    def add(self, prediction: Mapping[str, Any]) -> None:
        """Count one paragraph."""
        self._by_length[len(prediction["indices"])].append(prediction["metrics"])
        if not prediction["metrics"]["pmr"]:
            self._worst = sorted([*self._worst, prediction], key=_badness)[:WORST_SHOWN]

    def html(self, report: Mapping[str, Any], facts: dict[str, str], warnings: Sequence[str] = ()) -> str:
        """The page for `report`, which must be of the paragraphs that were added."""
        headline = [name for name in _HEADLINE if report[name] is not None]
        figures = [
            (METRIC_LABELS[name], _with_unit(name, report[name]), _interval(report, name))
            for name in headline
        ]
        return document(
            "Evaluation",
            facts,
            parts.tiles([*figures, ("Paragraphs", f"{report['paragraphs']:,}", "")]),
            tag("p.note", "Under each score is its 95% bootstrap interval."),
            (tag("p.caution", f"Warning: {warning}.") for warning in warnings),
            tag("h2", "Scores by paragraph length"),
            tag("div.panel", self._length_table(headline)),
            tag("h2", "The worst paragraphs"),
            tag("p.note", self._about_the_worst()),
            map(_mistake, self._worst),
            tag("h2", "All scores"),
            tag("div.panel", _score_table(report)),
            tag("p.note", "Signature: ", users_text(report["signature"])),
        )

    def _length_table(self, metrics: list[str]) -> Markup:
        groups: dict[int, list[int]] = defaultdict(list)
        for length in sorted(self._by_length):
            groups[_row_of(length)].append(length)
        rows: list[list[Content]] = []
        for lengths in groups.values():
            scores = [values for length in lengths for values in self._by_length[length]]
            means = {name: fmean(values[name] for values in scores) for name in metrics}
            name = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else str(lengths[0])
            bars = (parts.bar(mean, metric_figure(metric, mean)) for metric, mean in means.items())
            rows.append([name, f"{len(scores):,}", *bars])
        headings = ["Sentences", "Paragraphs", *map(_heading, metrics)]
        return parts.table("Scores by paragraph length", headings, rows)

    def _about_the_worst(self) -> str:
        wrong = sum(not values["pmr"] for scores in self._by_length.values() for values in scores)
        if not wrong:
            return "Every paragraph came out in its true order."
        which = "" if wrong == len(self._worst) else f" These {len(self._worst)} have the lowest tau."
        return (
            f"{counted(wrong, 'paragraph')} came out wrong.{which} A sentence's number is its true place, "
            "counted from 0, and an arrow says how far from there the model put it."
        )


def _row_of(length: int) -> int:
    if length <= _LENGTH_BOUNDS[0]:
        return length
    return next((bound for bound in _LENGTH_BOUNDS if length <= bound), _LENGTH_BOUNDS[-1] + 1)


def _badness(prediction: Mapping[str, Any]) -> tuple[float, int]:
    # Of two reversed paragraphs, the longer is less likely to be an accident.
    return prediction["metrics"]["tau"], -len(prediction["indices"])


def _heading(name: str) -> str:
    return METRIC_LABELS[name] + ("" if name in TAUS else " %")


def _with_unit(name: str, value: float) -> str:
    return metric_figure(name, value) + ("" if name in TAUS else "%")


def _interval(report: Mapping[str, Any], name: str) -> str:
    return " to ".join(metric_figure(name, value) for value in report["intervals"].get(name) or ())


def _score_table(report: Mapping[str, Any]) -> Markup:
    rows = (
        [label, _with_unit(name, report[name]), _interval(report, name), tag("span.note", _MEANINGS[name])]
        for name, label in METRIC_LABELS.items()
        if report.get(name) is not None
    )
    return parts.table("All scores", ["Metric", "Score", "95% interval", "Meaning"], rows)


def _mistake(prediction: Mapping[str, Any]) -> Markup:
    placed = list(zip(prediction["indices"], prediction["sentences"], strict=True))
    true = parts.sentence_list(
        "True order", ((index, users_text(text), None) for index, text in sorted(placed))
    )
    given = parts.sentence_list(
        "The model's order",
        (
            (index, users_text(text), parts.move(arrow(index, place), move_in_words(index, place)))
            for place, (index, text) in enumerate(placed)
        ),
    )
    remark = f"{counted(len(placed), 'sentence')} · tau {metric_figure('tau', prediction['metrics']['tau'])}"
    return parts.card(prediction["id"], remark, tag("div.columns", true, given))

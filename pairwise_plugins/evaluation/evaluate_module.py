"""The metrics as a module of Hugging Face's `evaluate`, built locally so that it needs no network."""

import json
from typing import Any

from pairwise_plugins.errors import import_extra
from pairwise_plugins.evaluation.outside.reports import evaluate_orders, paired_orders


def load_metric(**options: Any) -> Any:
    """An `evaluate.Metric` whose predictions and references are lists of indices, or lists of sentences."""
    evaluate = import_extra("evaluate", "load_metric")
    datasets = import_extra("datasets", "load_metric")

    class SentenceOrdering(evaluate.Metric):  # type: ignore[misc, name-defined]
        """Accuracy, Kendall's tau, the perfect match ratio, LCS and windows for orders of sentences."""

        def _info(self) -> Any:
            # Each order is stored as JSON. Offered a choice of list types, evaluate takes the first that its
            # first paragraph can be cast to, and then refuses sentences or turns them into numbers.
            text = datasets.Value("string")
            return evaluate.MetricInfo(
                description=self.__doc__,
                citation="",
                inputs_description="predictions, references: one order a paragraph, as indices or sentences",
                features=datasets.Features({"predictions": text, "references": text}),
            )

        def add_batch(self, *, predictions: Any = None, references: Any = None) -> None:
            """Add the orders of several paragraphs."""
            predicted, gold = paired_orders(predictions, references)
            super().add_batch(
                predictions=list(map(json.dumps, predicted)), references=list(map(json.dumps, gold))
            )

        def add(self, *, prediction: Any = None, reference: Any = None, **plural: Any) -> None:
            """Add the order of one paragraph. As in evaluate, the arguments may be named in the plural."""
            orders = {"predictions": prediction, "references": reference, **plural}
            self.add_batch(**{name: [order] for name, order in orders.items()})

        def _compute(self, predictions: Any, references: Any) -> dict[str, Any]:
            return evaluate_orders(map(json.loads, predictions), map(json.loads, references))

    # On disk, evaluate guards its cache with a lock that can hang.
    return SentenceOrdering(**{"keep_in_memory": True, **options})

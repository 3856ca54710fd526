"""The metrics as a module of Hugging Face's `evaluate`, built locally so that it needs no network."""

from typing import Any

from pairwise_plugins.errors import import_extra
from pairwise_plugins.evaluation.report import evaluate_orders


def load_metric(**options: Any) -> Any:
    """An `evaluate.Metric` whose predictions and references are lists of indices, or lists of sentences."""
    evaluate = import_extra("evaluate", "load_metric")
    datasets = import_extra("datasets", "load_metric")

    def features(dtype: str) -> Any:
        order = datasets.List(datasets.Value(dtype))
        return datasets.Features({"predictions": order, "references": order})

    class SentenceOrdering(evaluate.Metric):  # type: ignore[misc, name-defined]
        """Accuracy, Kendall's tau and the perfect match ratio, as means over paragraphs."""

        def _info(self) -> Any:
            return evaluate.MetricInfo(
                description=self.__doc__,
                citation="",
                inputs_description="predictions, references: one order a paragraph, as indices or sentences",
                features=[features("int64"), features("string")],
            )

        def _compute(self, predictions: Any, references: Any) -> dict[str, Any]:
            return evaluate_orders(predictions, references)

    # On disk, evaluate guards its cache with a lock that can hang.
    return SentenceOrdering(**{"keep_in_memory": True, **options})

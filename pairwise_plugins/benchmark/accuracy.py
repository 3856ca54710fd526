"""What quantisation costs: a model's ONNX form against float32, on the same paragraphs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pairwise_plugins.answers.reliability import outcome, reliability
from pairwise_plugins.answers.request import temperature
from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.search import search
from pairwise_plugins.data import Paragraph
from pairwise_plugins.evaluation.metrics import kendall_tau
from pairwise_plugins.orderer import Orderer

_METHODS: dict[str, dict[str, Any]] = {"onnx": {"backend": "onnx"}, "float32": {"dtype": "float32"}}


def measure_accuracy(paragraphs: Sequence[Paragraph], model: str | None) -> dict[str, Any]:
    """Each method's tau and calibration errors on paragraphs that are in their true order."""
    rows, orders, taus = [], [], []
    for method, options in _METHODS.items():
        orderer, found, outcomes = Orderer.from_pretrained(model, **options), [], []
        for slots, scores in scored(orderer, paragraphs, orderer.decoder):
            indices = slots.restore(search(scores, orderer.decoder, slots))
            found.append([slots.given.sentences[index] for index in indices])
            outcomes.append(outcome(scores, slots, orderer.decoder, [temperature(orderer, slots)]))
        orders.append(found)
        taus.append(np.array([*map(kendall_tau, found, (one.sentences for one in paragraphs))]))
        errors = {key: value for key, value in reliability(outcomes).items() if key.endswith("ece")}
        rows.append({"method": method, "tau": float(taus[-1].mean()), **errors})
    return {
        "model": model,
        "paragraphs": len(paragraphs),
        "same_orders": sum(ours == theirs for ours, theirs in zip(*orders, strict=True)) / len(paragraphs),
        "tau_difference": float((taus[0] - taus[1]).mean()),
        "standard_error": float((taus[0] - taus[1]).std() / len(paragraphs) ** 0.5),
        "rows": rows,
    }

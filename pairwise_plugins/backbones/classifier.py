"""The trained head of a sequence classifier, such as a CrossEncoder, as a pair encoder's pooler and head."""

from typing import Any

import torch
from torch import nn

from pairwise_plugins.backbones.loading import load_classifier

_PROBE = ("He ate the cake.", "Tom baked it at home.")


def pooler_and_head(
    source: str, tokenizer: Any, pooler: nn.Linear | None
) -> tuple[nn.Linear, nn.Linear] | None:
    """The layers with which head(tanh(pooler(first state))) is the classifier's one logit, if there are any.

    BERT's classifier follows the model's own `pooler`, and RoBERTa's has another dense layer in its place.
    """
    classifier = load_classifier(source)
    if classifier is None:
        return None
    inside = set(classifier.base_model.modules())
    layers = [part for part in classifier.modules() if isinstance(part, nn.Linear) and part not in inside]
    if len(layers) == 1 and pooler is not None:
        layers.insert(0, pooler)
    if len(layers) != 2:
        return None
    dense, head = layers
    inputs = tokenizer(*_PROBE, return_tensors="pt")
    with torch.no_grad():
        first = classifier.base_model(**inputs).last_hidden_state[:, 0]
        # Other families have two such layers too, with another activation or a norm between them.
        fits = dense.weight.shape == (first.shape[1],) * 2 and torch.allclose(
            head(torch.tanh(dense(first))), classifier(**inputs).logits, rtol=1e-4, atol=1e-6
        )
    return (dense, head) if fits else None

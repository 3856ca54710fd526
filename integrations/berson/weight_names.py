"""The authors' weights under this library's names."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.hosts.weights import check_tensors

PARAGRAPH_LAYERS = "encoder.transformer_inter"

_PAIR_HEAD = "encoder.head."
# The start of our name -> the start of theirs.
_PREFIXES = {
    "encoder.backbone.model.": "bert.",
    _PAIR_HEAD: "two_level_encoder.pairwise_relationship.",
    "encoder.pooling.words.project.": "two_level_encoder.sentence_tran.",
    "encoder.pooling.words.score.": "two_level_encoder.sentence_tran_2.",
    "encoder.pooling.pairs.score.": "two_level_encoder.linear_in_2.",
    "paragraph_encoder.norm.": "encoder.layer_norm.",
    "pointer.query.": "query_linear.",
    "pointer.key.": "key_linear.",
    "pointer.relations.": "pw_k.",
    "pointer.score.": "tanh_linear.",
}
_LAYER_PARTS = {
    "attention_norm": "layer_norm",
    "query": "self_attn.linear_query",
    "key": "self_attn.linear_keys",
    "value": "self_attn.linear_values",
    "attention_output": "self_attn.final_linear",
    "feed_forward_norm": "feed_forward.layer_norm",
    "expand": "feed_forward.w_1",
    "contract": "feed_forward.w_2",
}
_NEVER_APPLIED = (
    "classifier",
    "two_level_encoder.h1_relationship",
    "two_level_encoder.h2_relationship",
    f"{PARAGRAPH_LAYERS}.0.layer_norm",
)
_NAMES_SHOWN = 6


def convert_weights(
    theirs: Mapping[str, Tensor], ours: Mapping[str, Tensor], layers: int, path: Path
) -> dict[str, Tensor]:
    """A state dict like `ours` with the values of `theirs`. Faults are reported under the authors' names."""
    names = {name: _authors_name(name) for name in ours}
    _check_names(set(theirs), {*names.values(), *_without_effect(layers)}, path)
    expected = {
        names[name]: torch.cat([tensor, tensor]) if name.startswith(_PAIR_HEAD) else tensor
        for name, tensor in ours.items()
    }
    check_tensors({name: theirs[name] for name in expected}, expected, path)
    converted = {name: theirs[source] for name, source in names.items()}
    # Their class 1 is "i precedes j", and a softmax of two is the sigmoid of the difference.
    return {
        name: tensor[1:] - tensor[:1] if name.startswith(_PAIR_HEAD) else tensor
        for name, tensor in converted.items()
    }


def _authors_name(name: str) -> str:
    if name.startswith("pointer.lstm."):
        return f"decoder.{name.removeprefix('pointer.lstm.')}_l0"
    if name.startswith("paragraph_encoder.layers."):
        number, part, ending = name.split(".")[2:]
        return f"{PARAGRAPH_LAYERS}.{number}.{_LAYER_PARTS[part]}.{ending}"
    prefix = next(prefix for prefix in _PREFIXES if name.startswith(prefix))
    return _PREFIXES[prefix] + name.removeprefix(prefix)


def _without_effect(layers: int) -> list[str]:
    """What the authors store and never apply, and their biases that cancel in a softmax."""
    return [
        *(f"{module}.{ending}" for module in _NEVER_APPLIED for ending in ("weight", "bias")),
        "two_level_encoder.sentence_tran_2.bias",
        "tanh_linear.bias",
        *(f"{PARAGRAPH_LAYERS}.{number}.self_attn.linear_keys.bias" for number in range(layers)),
    ]


def _check_names(found: set[str], expected: set[str], path: Path) -> None:
    """Missing and surplus names are given together, so that a renamed weight shows as such."""
    faults = []
    for fault, names in (("lacks the", expected - found), ("has the surplus", found - expected)):
        if names:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            faults.append(f"{fault} weight {', '.join(sorted(names)[:_NAMES_SHOWN])}{more}")
    if faults:
        raise CheckpointError(
            f"{path} {', and '.join(faults)}; only the model of the authors' released code can be imported"
        )

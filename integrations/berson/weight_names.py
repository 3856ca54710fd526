"""The authors' weights under this library's names."""

PARAGRAPH_LAYERS = "encoder.transformer_inter"
#: Their pooling and pair heads, which an encoder of this library replaces.
POOLING = "two_level_encoder."
PAIR_HEAD = "encoder.head."
# The start of our name -> the start of theirs.
_PREFIXES = {
    "encoder.backbone.model.": "bert.",
    PAIR_HEAD: "two_level_encoder.pairwise_relationship.",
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


def authors_name(name: str) -> str:
    """Their name for one of our weights."""
    if name.startswith("pointer.lstm."):
        return f"decoder.{name.removeprefix('pointer.lstm.')}_l0"
    if name.startswith("paragraph_encoder.layers."):
        number, part, ending = name.split(".")[2:]
        return f"{PARAGRAPH_LAYERS}.{number}.{_LAYER_PARTS[part]}.{ending}"
    prefix = next(prefix for prefix in _PREFIXES if name.startswith(prefix))
    return _PREFIXES[prefix] + name.removeprefix(prefix)


def without_effect(layers: int) -> list[str]:
    """What the authors store and never apply, and their biases that cancel in a softmax."""
    return [
        *(f"{module}.{ending}" for module in _NEVER_APPLIED for ending in ("weight", "bias")),
        "two_level_encoder.sentence_tran_2.bias",
        "tanh_linear.bias",
        *(f"{PARAGRAPH_LAYERS}.{number}.self_attn.linear_keys.bias" for number in range(layers)),
    ]

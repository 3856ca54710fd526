"""BART's encoder, loaded as the RoBERTa that it is under other names. The decoder is never read.

Both are post-norm transformers whose positions start at 2. So the padding-free path, LoRA, checkpoints and
the ONNX form need to know only RoBERTa.
"""

from typing import Any

import torch
import transformers

#: BART has no segments, so this table of RoBERTa's stays zero.
_SEGMENT_TABLE = "embeddings.token_type_embeddings.weight"
# Either name of the tied word embeddings may be the one that was saved.
_EMBEDDINGS = {
    r"shared": "word_embeddings",
    r"encoder\.embed_tokens": "word_embeddings",
    r"encoder\.embed_positions": "position_embeddings",
    r"encoder\.layernorm_embedding": "LayerNorm",
}
_LAYER = {
    r"self_attn\.q_proj": "attention.self.query",
    r"self_attn\.k_proj": "attention.self.key",
    r"self_attn\.v_proj": "attention.self.value",
    r"self_attn\.out_proj": "attention.output.dense",
    r"self_attn_layer_norm": "attention.output.LayerNorm",
    r"fc1": "intermediate.dense",
    r"fc2": "output.dense",
    r"final_layer_norm": "output.LayerNorm",
}


def is_bart(config: Any) -> bool:
    """Whether a RoBERTa can compute this model's encoder. Its positions start just past its padding id."""
    return bool(config.model_type == "bart" and config.pad_token_id == 1 and not config.scale_embedding)


def encoder_config(bart: Any) -> Any:
    """The config of the RoBERTa that has the shape of this BART's encoder."""
    settings = {
        "vocab_size": bart.vocab_size,
        "hidden_size": bart.d_model,
        "num_hidden_layers": bart.encoder_layers,
        "num_attention_heads": bart.encoder_attention_heads,
        "intermediate_size": bart.encoder_ffn_dim,
        "hidden_act": bart.activation_function,
        "hidden_dropout_prob": bart.dropout,
        "attention_probs_dropout_prob": bart.attention_dropout,
        "max_position_embeddings": bart.max_position_embeddings + 2,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
    }
    return transformers.AutoConfig.for_model("roberta", **settings)


def weight_names() -> dict[str, str]:
    """`from_pretrained`'s `key_mapping`: patterns of BART's names, with or without a head, to RoBERTa's."""
    names = {rf"^(?:model\.)?{old}\.": f"embeddings.{new}." for old, new in _EMBEDDINGS.items()}
    for old, new in _LAYER.items():
        names[rf"^(?:model\.)?encoder\.layers\.(\d+)\.{old}\."] = rf"encoder.layer.\1.{new}."
    return names


def fill_segment_table(model: Any, missing: list[str]) -> None:
    """Zero the one weight that BART lacks, and take it off the list of `missing` ones."""
    torch.nn.init.zeros_(model.get_parameter(_SEGMENT_TABLE))
    missing.remove(_SEGMENT_TABLE)

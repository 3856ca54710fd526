"""What sets transformers apart as backbones: which part reads the text, and which token stands for a row."""

import inspect
from typing import Any, Literal

import torch

from pairwise_plugins.backbones.padding_free import is_supported
from pairwise_plugins.errors import CheckpointError, first_line

#: A "cls" backbone, such as BERT, is read at the token that opens a row. The others are read at the last
#: one: a "causal" model has seen the whole row only there, and a "bidirectional" one, such as T5, has no CLS.
Kind = Literal["cls", "bidirectional", "causal"]

# A change in the first state below this share of its size is rounding noise.
_NOISE = 1e-4


def text_reader(model: Any) -> Any:
    """The encoder of an encoder-decoder, the language model of a multimodal one, or else the whole model."""
    # Not `config.is_encoder_decoder`, which is false in a T5 that was saved without its decoder.
    if "decoder_input_ids" in inspect.signature(model.forward).parameters:
        return model.get_encoder()
    return getattr(model, "language_model", model)


def find_kind(name: str, model: Any, tokenizer: Any) -> Kind:
    """Try out a model that has its weights. No setting says whether a model is causal in every family."""
    if not is_supported(model) and _is_causal(name, model):
        return "causal"
    opens_row = tokenizer.backend_tokenizer.encode("a").sequence_ids[0] is None
    return "cls" if opens_row and tokenizer.cls_token_id is not None else "bidirectional"


def _is_causal(name: str, model: Any) -> bool:
    """Whether the first state stays the same when the tokens after it change."""
    states = []
    for row in ([5, 6, 7], [5, 8, 9]):
        ids = torch.tensor([row], device=model.device)
        try:
            with torch.no_grad():
                output = model(input_ids=ids, attention_mask=torch.ones_like(ids))
            states.append(output.last_hidden_state[0, 0])
        except Exception as error:  # each family fails in its own way
            raise CheckpointError(
                f"the backbone {name} ({type(model).__name__}) gives no token states for plain text: "
                f"{first_line(error)}"
            ) from error
    return bool((states[0] - states[1]).norm() <= _NOISE * states[0].norm())

"""Rows of tokens as tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from pairwise_plugins.text.tokens import RowBuilder, TokenRow


@dataclass(frozen=True)
class TokenBatch:
    """R rows padded to L tokens; every tensor is [R,L].

    `sentence_ids` numbers the sentences of a row from 0 and covers each one's closing separator; it is -1
    at the opening token, in a context and at padding. `is_word` is false at special tokens and padding.
    """

    input_ids: Tensor
    attention_mask: Tensor
    segment_ids: Tensor
    sentence_ids: Tensor
    is_word: Tensor


class BatchBuilder(RowBuilder):
    """The `RowBuilder` of a tokenizer from transformers.

    With `separate`, its end token or separator closes each sentence that its own template leaves open.
    """

    def __init__(self, tokenizer: Any, *, separate: bool = False) -> None:
        padding, separator = tokenizer.pad_token_id or 0, None
        if separate:
            # A padding token was often added to such a tokenizer later, and has no embedding. Any id will do.
            padding = 0
            separator = tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id
        super().__init__(
            tokenizer.backend_tokenizer,
            unknown=tokenizer.unk_token_id,
            padding=padding,
            special=tokenizer.all_special_ids,
            separator=separator,
        )

    def pad(self, rows: Sequence[TokenRow], device: torch.device) -> TokenBatch:
        """Stack rows, padded on the right."""
        return TokenBatch(**{key: torch.from_numpy(ids).to(device) for key, ids in self.arrays(rows).items()})

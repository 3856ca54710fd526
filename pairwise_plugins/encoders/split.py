"""ERSON's encoder: the lower layers read each sentence once, and only the upper ones read each pair."""

from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pairwise_plugins.backbones.padding_free import is_supported
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.encoders.local import LocalPair, Pair
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_count
from pairwise_plugins.text.tokens import TokenRow


class Sentence(NamedTuple):
    """What the lower layers read in one row."""

    context: tuple[int, ...]
    words: tuple[int, ...]

    @property
    def length(self) -> int:
        """Its tokens, without the special ones."""
        return len(self.context) + len(self.words)


class SplitPair(LocalPair):
    """Joins the states of `CLS i SEP` and `j SEP` after `lower_layers`, by default three quarters of all.

    The lower layers cannot know a sentence's side, so the join adds new segment embeddings. They read
    each sentence after its context, and the join keeps the first sentence's copy of that.
    """

    def __init__(self, backbone: StrPath, *, lower_layers: int | None = None, **options: Any) -> None:
        super().__init__(backbone, **options)
        if not is_supported(self.backbone.model) or self.backbone.kind != "cls":
            raise OptionError(f"only a BERT, RoBERTa or ALBERT can be split by layer, not {backbone}")
        depth = self.backbone.model.config.num_hidden_layers
        self.lower_layers = 3 * depth // 4 if lower_layers is None else lower_layers
        check_count("lower_layers", self.lower_layers, 0)
        if self.lower_layers >= depth:
            raise OptionError(
                f"lower_layers must leave one of the {depth} layers of {backbone} for the pairs"
            )
        self.sides = nn.Embedding(2, self.hidden_size)
        nn.init.normal_(self.sides.weight, std=0.1)

    def _read_tokens(self, pairs: list[Pair], *, vectors: bool) -> dict[str, Tensor]:
        sides = [[Sentence(tuple(context), tuple(words)) for words in (i, j)] for i, j, context in pairs]
        table, places = self._read_sentences([*dict.fromkeys(side for pair in sides for side in pair)])
        rows = [
            _joined(places[i], places[j], self.backbone.rows.context_count(len(i.context))) for i, j in sides
        ]
        first_only = not self._reads_words(vectors)

        def read(tokens: TokenBatch) -> dict[str, Tensor]:
            joined = table[tokens.input_ids * tokens.attention_mask] + self.sides(tokens.segment_ids)
            states = self.backbone.layer_range(tokens, self.lower_layers, None, joined, first_only=first_only)
            return self._summarise(states, tokens, vectors=vectors)

        return self.backbone.map_rows(rows, read, inputs_learn=self.sides.weight.requires_grad)

    def _read_sentences(self, sentences: list[Sentence]) -> tuple[Tensor, dict[Sentence, range]]:
        """The lower layers' states [T,H], and where in them each sentence's row lies."""
        parts: list[Tensor] = []
        places, start = {}, 0
        # Rows of like length go together, so that one long sentence does not widen all the others.
        by_length = sorted(sentences, key=lambda one: one.length)
        for _, alike in groupby(by_length, key=lambda one: one.length.bit_length()):
            rows = {
                one: self.backbone.rows.row([list(one.words)], context=list(one.context)) for one in alike
            }
            width = max(map(len, rows.values()))

            def read(tokens: TokenBatch, width: int = width) -> dict[str, Tensor]:
                states = self.backbone.layer_range(tokens, 0, self.lower_layers)
                return {"states": nn.functional.pad(states, (0, 0, 0, width - states.shape[1]))}

            parts.append(self.backbone.map_rows([*rows.values()], read)["states"].flatten(0, 1))
            for sentence, row in rows.items():
                places[sentence], start = range(start, start + len(row)), start + width
        return torch.cat(parts), places


def _joined(first: range, second: range, context_count: int) -> TokenRow:
    """`CLS i SEP j SEP` under any tokenizer, with places in the table of states where token ids would be."""
    row = TokenRow()
    row.extend([first[0]], 0, -1, False)
    start = 1 + context_count
    row.extend([*first[1:start]], 1, -1, False)
    for side, places in enumerate((first, second)):
        row.extend([*places[start:-1]], side, side, True)
        row.extend([places[-1]], side, side, False)
    return row

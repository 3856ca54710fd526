"""GlobalPair's context (equations 6 and 7) around any encoder that gives sentence vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders.base import (
    Contexts,
    PairEncoder,
    PairEncoding,
    Paragraphs,
    encode,
    required_vectors,
)
from pairwise_plugins.encoders.ensemble import Member, build_member, member_spec
from pairwise_plugins.encoders.paragraph_transformer import ParagraphTransformer
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.options import check_count, check_fraction

_FREQUENCIES = 8
# Copies of a sentence share a place, whatever rounding noise their slots and their batch add.
_TIE = 1e-4


class GlobalWrapper(PairEncoder):
    """Adds W2 z_i + W3 z_j to the logits of `local`: a name, a `{"name", "options"}` mapping or an encoder.

    Both maps start at zero, so a trained `local` begins with its own logits. Other keywords go to `local`.

    With `permutations`, the transformer reads the paragraph again with position embeddings. A shuffled
    input's positions say nothing, so they come from the order that the first reading's logits imply. Training
    averages that many readings: of that order, and of orders sampled around it.
    """

    checks_own_options = True

    def __init__(
        self,
        local: Member = "albert",
        *,
        outputs: Sequence[str] = (),
        context_layers: int = 2,
        context_dropout: float = 0.1,
        permutations: int = 0,
        member_defaults: Mapping[str, Any] | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(outputs)
        check_count("context_layers", context_layers)
        check_fraction("context_dropout", context_dropout)
        check_count("permutations", permutations, 0)
        if not isinstance(member_defaults, Mapping | None):
            raise OptionError(f"member_defaults must be a table of options, not {member_defaults!r}")
        defaults = {**(member_defaults or {}), "outputs": local_outputs(self.outputs)}
        self.local, self.permutations = build_member(local, shared, defaults), permutations
        self.hidden_size = size = self.local.hidden_size
        self.reads_context = self.local.reads_context
        self.context = ParagraphTransformer(size, context_layers, None, context_dropout)
        self.context_head = nn.Linear(size, 2, bias=False)
        nn.init.zeros_(self.context_head.weight)
        self.positions = nn.Linear(_FREQUENCIES, size) if permutations else None

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        """Encode with `local`, then let the sentences attend to one another. The `sentences` output is z."""
        local = encode(self.local, paragraphs, contexts)
        sentences, mask = required_vectors(local, "sentences"), local.mask
        states = self.context(sentences, mask)
        logits = local.logits + self._pair_terms(states)
        if self.positions is not None:
            places = self._places(logits.detach().float(), local)
            angles = torch.pi * places[..., None] * torch.arange(1, _FREQUENCIES + 1, device=places.device)
            placed = sentences + self.positions(angles.cos().to(self.positions.weight.dtype))
            readings = self.context(placed.flatten(0, 1), mask.repeat(len(placed), 1))
            states = readings.unflatten(0, placed.shape[:2]).mean(0)
            # A mean, not a sum, so that the positions are all that sets this apart from a single reading.
            logits = (logits + local.logits + self._pair_terms(states)) / 2
        return replace(local, logits=logits, sentences=states if "sentences" in self.outputs else None)

    def saved_spec(self) -> dict[str, Any]:
        """`local` is written out in full, with whatever it took from the shared options."""
        spec = super().saved_spec()
        own = {name: spec["options"][name] for name in ("context_layers", "context_dropout", "permutations")}
        return spec | {"options": {"local": member_spec(self.local), "outputs": self.outputs, **own}}

    def _pair_terms(self, states: Tensor) -> Tensor:
        terms: Tensor = self.context_head(states)
        return terms[:, :, None, 0] + terms[:, None, :, 1]

    def _places(self, logits: Tensor, local: PairEncoding) -> Tensor:
        """Each sentence's place from 0 to 1 in K orders, [K,B,N]: by how many others it should precede."""
        wins = (logits - logits.mT).sigmoid().masked_fill(~local.pair_mask, 0).sum(2)[None]
        if self.training:
            # Gumbel noise samples from the Plackett-Luce model of these scores.
            noise = -wins.new_empty(self.permutations - 1, *local.mask.shape).exponential_().log()
            wins = torch.cat([wins, wins + noise])
        ahead = (wins[..., None, :] - wins[..., None] > _TIE) & local.pair_mask
        places: Tensor = ahead.sum(-1) / (local.mask.sum(1, keepdim=True) - 1).clamp(min=1)
        return places


def local_outputs(outputs: Sequence[str]) -> tuple[str, ...]:
    """What the encoder inside a wrapper must give, if the wrapper is to give `outputs`."""
    return tuple(dict.fromkeys([*outputs, "sentences"]))

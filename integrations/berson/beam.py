"""Beam search for the most probable order under the pointer decoder, for a whole batch at once."""

import torch
from torch import Tensor

from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.integrations.berson.pointer import NO_SLOT, Memory, PointerDecoder, select

# Hypotheses are scored in groups whose features [B,S,N,H] have at most this many numbers.
_FEATURES_PER_GROUP = 2**22
# Sentences that tokenise alike tie exactly, but padding adds rounding noise to their log-probabilities.
_TIE = 1e-5


def beam_search(pointer: PointerDecoder, memory: Memory, width: int) -> list[list[int]]:
    """Each paragraph's best order among `width` hypotheses.

    Of hypotheses that tie, the one with the lower slot at their first difference wins.
    A paragraph with fewer prefixes than that fills its beam with impossible ones, at minus infinity.
    """
    count, steps = memory.mask.shape
    device = memory.mask.device
    hidden, cell = pointer.start(memory)
    totals = torch.zeros(count, 1, device=device)
    placed = torch.zeros(count, 1, steps, dtype=torch.bool, device=device)
    prefixes = torch.full((count, 1, 2), NO_SLOT, device=device)
    for step in range(steps):
        extended = totals[:, :, None] + grouped_scores(pointer, memory, hidden, placed, prefixes[:, :, -2:])
        kept = min(width, totals.shape[1] * (steps - step))
        # Measured from the best, totals stay small enough for float32 to resolve a tie in any paragraph.
        extended = extended.flatten(1) - extended.amax((1, 2))[:, None]
        # The beam stays in the order of its prefixes, so a lower index means lower slots.
        choices = _ranking(extended)[:, :kept].sort(dim=1).values
        totals, parents, slots = extended.gather(1, choices), choices // steps, choices % steps
        prefixes = torch.cat([select(prefixes, parents), slots[:, :, None]], dim=2)
        if step + 1 < steps:
            placed = select(placed, parents).scatter(2, slots[:, :, None], True)
            hidden, cell = pointer.advance(memory, (select(hidden, parents), select(cell, parents)), slots)
    best = _ranking(totals)[:, :1]
    if not totals.gather(1, best).isfinite().all():
        raise CheckpointError("the pointer's scores are not finite; try float32, or another checkpoint")
    lengths = memory.mask.sum(1).tolist()
    orders = select(prefixes, best)[:, 0, 2:].tolist()
    return [order[:length] for order, length in zip(orders, lengths, strict=True)]


def _ranking(totals: Tensor) -> Tensor:
    """The indices [B,C] of `totals` [B,C], highest first, and lowest index first among those that tie."""
    ranked, indices = totals.sort(dim=1, descending=True, stable=True)
    # Ties are runs of small gaps: rounding to a grid would part the close values that straddle a line.
    tied = ranked[:, :-1] - ranked[:, 1:] <= _TIE
    runs = torch.nn.functional.pad((~tied).cumsum(1), (1, 0))
    return indices.gather(1, (runs * totals.shape[1] + indices).argsort(1))


def grouped_scores(
    pointer: PointerDecoder, memory: Memory, hidden: Tensor, placed: Tensor, latest: Tensor
) -> Tensor:
    """`next_log_probabilities` [B,S,N], in memory that does not grow with S times N times H."""
    size = max(1, _FEATURES_PER_GROUP // memory.keys.numel())
    groups = zip(hidden.split(size, 1), placed.split(size, 1), latest.split(size, 1), strict=True)
    return torch.cat([pointer.next_log_probabilities(memory, *group) for group in groups], dim=1)

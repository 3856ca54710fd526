"""Beam search for the most probable order under a pointer model, for a whole batch at once."""

import torch
from torch import Tensor

from pairwise_plugins.encoders.base import check_finite
from pairwise_plugins.hosts.pointer.prefixes import Prefixes, select

# Sentences that tokenise alike tie exactly, but padding adds rounding noise to their log-probabilities.
_TIE = 1e-5


def beam_search(prefixes: Prefixes, width: int) -> list[list[int]]:
    """Each paragraph's best order among `width` hypotheses, from the empty `prefixes`.

    Of hypotheses that tie, the one with the lower slot at their first difference wins.
    A paragraph with fewer prefixes than that fills its beam with impossible ones, at minus infinity.
    """
    count, steps = prefixes.mask.shape
    totals = torch.zeros(count, 1, device=prefixes.mask.device)
    orders = totals.new_zeros(count, 1, 0, dtype=torch.long)
    for step in range(steps):
        extended = totals[:, :, None] + prefixes.log_probabilities()
        kept = min(width, totals.shape[1] * (steps - step))
        # Measured from the best, totals stay small enough for float32 to resolve a tie in any paragraph.
        extended = extended.flatten(1) - extended.amax((1, 2))[:, None]
        # The beam stays in the order of its prefixes, so a lower index means lower slots.
        choices = _ranking(extended)[:, :kept].sort(dim=1).values
        totals, parents, slots = extended.gather(1, choices), choices // steps, choices % steps
        orders = torch.cat([select(orders, parents), slots[:, :, None]], dim=2)
        if step + 1 < steps:
            prefixes = prefixes.extended(parents, slots)
    best = _ranking(totals)[:, :1]
    check_finite(totals.gather(1, best))
    found = zip(select(orders, best)[:, 0].tolist(), prefixes.mask.sum(1).tolist(), strict=True)
    return [order[:length] for order, length in found]


def _ranking(totals: Tensor) -> Tensor:
    """The indices [B,C] of `totals` [B,C], highest first, and lowest index first among those that tie."""
    ranked, indices = totals.sort(dim=1, descending=True, stable=True)
    # Ties are runs of small gaps: rounding to a grid would part the close values that straddle a line.
    tied = ranked[:, :-1] - ranked[:, 1:] <= _TIE
    runs = torch.nn.functional.pad((~tied).cumsum(1), (1, 0))
    return indices.gather(1, (runs * totals.shape[1] + indices).argsort(1))

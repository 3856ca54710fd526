"""Losses of one score a sentence, where a higher score means earlier.

Each maps the scores in their true order [B,N], with the padding last, and `mask` [B,N] to the losses [B].
"""

from collections.abc import Callable

import torch
from torch import Tensor

# Stands for log 0. A true infinity would make the gradients NaN.
_IMPOSSIBLE = -1e9
_LEAST_PROBABILITY = 1e-6


def listmle(scores: Tensor, mask: Tensor) -> Tensor:
    """The true order's negative log-likelihood under the Plackett-Luce model, over its N - 1 choices."""
    return _per_choice(-_choices(scores, mask).diagonal(0, 1, 2), mask)


def margin_listmle(scores: Tensor, mask: Tensor) -> Tensor:
    """Each step also pays -log(1 - p) for every wrong candidate, and takes the mean over its candidates."""
    choices = _choices(scores, mask)
    wrong = (1 - choices.exp()).clamp(min=_LEAST_PROBABILITY).log().triu(1).sum(2)
    candidates = mask.flip(1).cumsum(1).flip(1).clamp(min=1)
    return _per_choice(-(choices.diagonal(0, 1, 2) + wrong) / candidates, mask)


def listnet(scores: Tensor, mask: Tensor) -> Tensor:
    """The cross-entropy of the scores' softmax, against that of evenly spaced targets."""
    wanted, found = (one.masked_fill(~mask, _IMPOSSIBLE).log_softmax(1) for one in (_targets(mask), scores))
    return -(wanted.exp() * found).sum(1)


def pointwise(scores: Tensor, mask: Tensor) -> Tensor:
    """The mean squared error from evenly spaced targets."""
    return (scores - _targets(mask)).masked_fill(~mask, 0).square().sum(1) / mask.sum(1)


def hinge(scores: Tensor, mask: Tensor) -> Tensor:
    """The mean of how far each sentence falls short of leading the next by 1."""
    return _per_choice((1 - scores + scores.roll(-1, 1)).relu(), mask)


def _choices(scores: Tensor, mask: Tensor) -> Tensor:
    """log P(sentence k comes at step t | the true prefix), [B,t,k]."""
    remaining = mask[:, None].expand(-1, mask.shape[1], -1).triu()
    return torch.where(remaining, scores[:, None], _IMPOSSIBLE).log_softmax(2).where(remaining, _IMPOSSIBLE)


def _per_choice(losses: Tensor, mask: Tensor) -> Tensor:
    """The mean of `losses` [B,N] over all real steps but the last, which is no choice."""
    return losses[:, :-1].masked_fill(~mask[:, 1:], 0).sum(1) / (mask.sum(1) - 1).clamp(min=1)


def _targets(mask: Tensor) -> Tensor:
    """From 1 for the first sentence to 0 for the last."""
    return 1 - (mask.cumsum(1) - 1) / (mask.sum(1, keepdim=True) - 1).clamp(min=1)


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "listmle": listmle,
    "margin-listmle": margin_listmle,
    "listnet": listnet,
    "pointwise": pointwise,
    "hinge": hinge,
}

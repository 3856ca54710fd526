"""The likelihood of a whole order, where P(order) is proportional to exp(its `OrderScores` total)."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pairwise_plugins.data.batches import TrainingExample

# Stands for log 0. A true infinity would make the gradients NaN.
_IMPOSSIBLE = -1e9


class Potentials(NamedTuple):
    """`OrderScores` for a batch: `precedence` and `adjacency` [B,N,N], `first` and `last` [B,N]."""

    precedence: Tensor
    adjacency: Tensor
    first: Tensor
    last: Tensor


@dataclass(frozen=True)
class CrfLoss:
    """The true order's negative log-likelihood over its number of choices; exact up to `exact_sentences`."""

    exact_sentences: int

    def __call__(self, potentials: Potentials, examples: Sequence[TrainingExample]) -> Tensor:
        """The losses [B]. A crop's first and last sentences count as ends only where the text's do."""
        runs = [true_runs(example, self.exact_sentences) for example in examples]
        facts = [(one.opens, one.closes, len(cut) - 1) for one, cut in zip(examples, runs, strict=True)]
        opens, closes, choices = potentials.first.new_tensor(facts).unbind(1)
        first, last = potentials.first * opens[:, None], potentials.last * closes[:, None]
        with torch.autocast(first.device.type, enabled=False):
            return -log_likelihoods(potentials._replace(first=first, last=last), runs) / choices.clamp(min=1)


def log_partition(potentials: Potentials, counts: Tensor) -> Tensor:
    """The log of the sum of exp(total) over all orders of each paragraph's first `counts` [B] items, [B].

    It extends prefixes, of which only the set and the last item matter. No prefix of real items ever looks
    at the padding, so one pass serves every length.
    """
    precedence, adjacency, first, last = potentials
    size = first.shape[1]
    # [B,S,N]: the prefixes over each of S subsets, by the item that they end with.
    prefixes = first.diag_embed().masked_fill(
        ~torch.eye(size, dtype=torch.bool, device=first.device), _IMPOSSIBLE
    )
    complete = [prefixes[:, 0]]
    for members, sources, is_member in _layers(size, first.device):
        extended = (prefixes[..., None] + adjacency[:, None]).logsumexp(2) + members.to(first) @ precedence
        prefixes = extended.gather(1, sources.expand(len(first), -1, -1)).masked_fill(~is_member, _IMPOSSIBLE)
        complete.append(prefixes[:, 0])  # A layer's first subset is the first items.
    totals = (torch.stack(complete, dim=1) + last[:, None]).logsumexp(2)
    return totals.gather(1, counts[:, None] - 1)[:, 0]


@functools.cache
def _layers(size: int, device: torch.device) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For each step from S subsets to the T with one more item: who is in the former [S,N], where each of
    the latter comes from if it ends with each item [T,N], and who is in it [T,N].
    """
    subsets, bits = np.arange(1 << size), 1 << np.arange(size)
    members = subsets[:, None] & bits != 0
    layers = []
    for count in range(1, size):
        smaller, larger = (subsets[members.sum(1) == wanted] for wanted in (count, count + 1))
        sources = np.searchsorted(smaller, larger[:, None] & ~bits) * members[larger]
        arrays = members[smaller], sources, members[larger]
        # The cache outlives an inference_mode block, whose tensors could not be trained with.
        with torch.inference_mode(False):
            before, source, after = (torch.as_tensor(array, device=device) for array in arrays)
        layers.append((before, source, after))
    return layers


def true_runs(example: TrainingExample, most: int) -> list[list[int]]:
    """The true order of the slots, cut at random into at most `most` runs: single slots if they are few."""
    order = np.argsort(example.positions)
    gaps = np.random.default_rng([example.seed, 1]).permutation(len(order) - 1) + 1
    return [run.tolist() for run in np.split(order, np.sort(gaps[: most - 1]))]


def log_likelihoods(potentials: Potentials, runs: Sequence[Sequence[Sequence[int]]]) -> Tensor:
    """log P(each paragraph's `runs` stand in the order given | each run stays whole), [B].

    With a run a sentence, this is the likelihood of the order itself. With longer runs, cut without regard
    to the text, it is an exact conditional likelihood, so training on it still aims at the true potentials.
    """
    precedence, adjacency, first, last = potentials
    size = max(map(len, runs))
    selectors = np.zeros((3, len(runs), size, first.shape[1]), dtype=np.float32)
    for paragraph, its_runs in enumerate(runs):
        for index, run in enumerate(its_runs):
            selectors[0, paragraph, index, run] = 1
            selectors[1, paragraph, index, run[0]] = selectors[2, paragraph, index, run[-1]] = 1
    members, heads, tails = torch.from_numpy(selectors).to(first)
    # The score within a run is the same in every order, and cancels.
    of_runs = Potentials(
        members @ precedence @ members.mT,
        tails @ adjacency @ heads.mT,
        (heads * first[:, None]).sum(2),
        (tails * last[:, None]).sum(2),
    )
    counts = torch.tensor([len(its_runs) for its_runs in runs], device=first.device)
    total = of_runs.precedence.triu(1).sum((1, 2)) + of_runs.adjacency.diagonal(1, 1, 2).sum(1)
    total = total + of_runs.first[:, 0] + of_runs.last.gather(1, counts[:, None] - 1)[:, 0]
    return total - log_partition(of_runs, counts)

"""What a pointer knows of each candidate: its key, which may change with the prefix."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.encoders import PairEncoding
from pairwise_plugins.encoders.base import required_vectors
from pairwise_plugins.hosts.losses.cross_entropy import DistanceLoss
from pairwise_plugins.hosts.pointer.prefixes import select

#: What a part computes once from the B paragraphs.
Tables = tuple[Tensor, ...]
#: Placeholder for the last slots of a prefix that is too short to have them.
NO_SLOT = -1


class Keys(nn.Module):
    """Subclasses define `prepare` and `forward`."""

    def prepare(self, sentences: Tensor, in_context: Tensor, encoding: PairEncoding) -> Tables:
        """From `sentences` and `in_context` [B,N,H]."""
        raise NotImplementedError

    def forward(self, tables: Tables, latest: Tensor, unplaced: Tensor) -> Tensor:
        """The keys [B,S,N,H] or [B,1,N,H], from the `latest` two slots [B,S,2] and `unplaced` [B,S,N]."""
        raise NotImplementedError

    def loss(self, tables: Tables, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """The loss [B] of any heads that have labels of their own."""
        return torch.zeros(len(examples), device=encoding.mask.device)


class StaticKeys(Keys):
    """A linear map of a sentence's own vector (0), of that vector in context (1), or of both `sources`."""

    def __init__(self, size: int, sources: Sequence[int]) -> None:
        super().__init__()
        self.sources, self.key = sources, nn.Linear(len(sources) * size, size)

    def prepare(self, sentences: Tensor, in_context: Tensor, encoding: PairEncoding) -> Tables:
        return (self.key(torch.cat([(sentences, in_context)[at] for at in self.sources], dim=-1)),)

    def forward(self, tables: Tables, latest: Tensor, unplaced: Tensor) -> Tensor:
        return tables[0][:, None]


class PrefixKeys(Keys):
    """W[x_i; what x_i gathers by attention from the placed sentences], with zeros for an empty prefix."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.key = nn.Linear(size, size)
        self.query = nn.Linear(size, size)
        self.value = nn.Linear(size, size, bias=False)

    def prepare(self, sentences: Tensor, in_context: Tensor, encoding: PairEncoding) -> Tables:
        affinities = self.query(sentences) @ sentences.mT / sentences.shape[-1] ** 0.5
        return self.key(sentences), affinities, self.value(sentences), encoding.mask

    def forward(self, tables: Tables, latest: Tensor, unplaced: Tensor) -> Tensor:
        own, affinities, values, mask = (table[:, None] for table in tables)
        placed = (mask & ~unplaced)[:, :, None]
        weights = torch.where(placed, affinities, torch.finfo(affinities.dtype).min).softmax(-1) * placed
        return own + weights.to(values.dtype) @ values


class RelationKeys(Keys):
    """A candidate's relations to the last two placed sentences, and to the unplaced ones (Yin et al. 2020).

    The latter are the encoder's pair vectors and probabilities. Each of the former is a layer on those
    vectors, with a head that learns whether two sentences lie exactly that far apart.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(size, size), nn.ReLU()) for _ in range(2))
        self.heads = nn.ModuleList(nn.Linear(size, 1) for _ in range(2))
        # Last, second last, towards the unplaced, and from the unplaced.
        self.maps = nn.ModuleList(nn.Linear(size + 1, size, bias=False) for _ in range(4))

    def prepare(self, sentences: Tensor, in_context: Tensor, encoding: PairEncoding) -> Tables:
        """Three tables [B,N,N,H] of what sentence m adds to candidate k, and the heads' logits [B,N,N]."""
        pairs = required_vectors(encoding, "pairs")
        vectors = [layer(pairs) for layer in self.layers]
        logits = [head(one).squeeze(-1) for head, one in zip(self.heads, vectors, strict=True)]
        sources = zip(self.maps, [*vectors, pairs, pairs], [*logits, *[encoding.logits] * 2], strict=True)
        last, second_last, towards, back = (
            project(torch.cat([one, logit.sigmoid()[..., None]], dim=-1)).masked_fill(
                ~encoding.pair_mask[..., None], 0
            )
            for project, one, logit in sources
        )
        as_unplaced = (back + towards.transpose(1, 2)) / encoding.mask.sum(1)[:, None, None, None]
        return second_last, last, as_unplaced.contiguous(), *logits

    def forward(self, tables: Tables, latest: Tensor, unplaced: Tensor) -> Tensor:
        future = tables[2]
        keys: Tensor = (unplaced.to(future.dtype) @ future.flatten(2)).unflatten(2, future.shape[2:])
        for table, slots in zip(tables[:2], latest.unbind(-1), strict=True):
            keys = keys + select(table, slots).masked_fill((slots == NO_SLOT)[..., None, None], 0)
        return keys

    def loss(self, tables: Tables, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        one, two = (DistanceLoss(apart, apart) for apart in (1, 2))
        return one(tables[3], encoding.pair_mask, examples) + two(tables[4], encoding.pair_mask, examples)

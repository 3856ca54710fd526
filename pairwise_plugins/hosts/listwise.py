"""The `listwise` and `gnn` hosts, which give each sentence one score and sort by it."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import required_vectors
from pairwise_plugins.encoders.paragraph_transformer import ParagraphTransformer
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.losses.cross_entropy import DistanceLoss, true_positions
from pairwise_plugins.hosts.losses.listwise import LOSSES
from pairwise_plugins.hosts.pointer.beam import beam_search
from pairwise_plugins.hosts.pointer.prefixes import State
from pairwise_plugins.hosts.vectors import WITH_PAIRS, StepwiseHost, VectorHost
from pairwise_plugins.support.options import check_choice, check_count, check_fraction

# Between copies of a sentence both directions tie, and a batch's rounding noise must not choose one.
_TIE = 1e-4


class _PlackettLuce:
    """The `Pointer` whose memory is the scores [B,N], and which ignores the prefix."""

    def start(self, memory: Tensor) -> State:
        return (memory[:, :1, None],)

    def advance(self, memory: Tensor, state: State, slots: Tensor) -> State:
        return state

    def next_logits(self, memory: Tensor, state: State, unplaced: Tensor) -> Tensor:
        return memory[:, None].expand_as(unplaced)


class _SortingHost(StepwiseHost, VectorHost):
    """`remember` gives the scores [B,N]. Beam search is needed only under constraints."""

    pointer, beam_width = _PlackettLuce(), 64

    def __init__(
        self, encoder: PairEncoder, loss: str, pair_loss_weight: float, *, reads_pairs: bool
    ) -> None:
        super().__init__(encoder, pair_loss_weight, reads_pairs=reads_pairs)
        check_choice("loss", loss, LOSSES)
        self.list_loss = LOSSES[loss]

    def decode(self, encoding: PairEncoding, decoder: Decoder | None = None) -> list[list[int]]:
        """Highest score first: a beam of one, which settles near ties alike in every batch."""
        with torch.no_grad():
            return beam_search(self._empty(encoding), 1)

    def order_losses(self, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """The chosen listwise loss."""
        orders = true_positions(examples, encoding.mask).argsort(1)
        return self.list_loss(self.remember(encoding).float().gather(1, orders), encoding.mask)


class ListwiseHost(_SortingHost):
    """A transformer over the sentence vectors, then an MLP. docs/systems.md describes the options."""

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        loss: str = "listmle",
        layers: int = 2,
        heads: int | None = None,
        dropout: float = 0.1,
        scorer_layers: int = 2,
        scorer_size: int = 200,
        pair_loss_weight: float = 0.5,
    ) -> None:
        super().__init__(encoder, loss, pair_loss_weight, reads_pairs=False)
        check_count("layers", layers, 0)
        check_count("scorer_layers", scorer_layers)
        check_count("scorer_size", scorer_size)
        self.context = ParagraphTransformer(encoder.hidden_size, layers, heads, dropout)
        self.scorer = _scorer([encoder.hidden_size, *[scorer_size] * (scorer_layers - 1)])

    def remember(self, encoding: PairEncoding) -> Tensor:
        """Each sentence's score, [B,N]."""
        scores: Tensor = self.scorer(self.context(required_vectors(encoding, "sentences"), encoding.mask))
        return scores.squeeze(-1)


class GnnHost(_SortingHost):
    """Pairwise+GNN (Zhu et al. 2021): a graph network on each of several constraint graphs, then an MLP.

    The first graph is the encoder's "i precedes j". Each of `windows` adds one, from a head on the pair
    vectors that learns "j follows i by less than this many places". `layers` has a depth for each graph.
    """

    encoder_defaults: ClassVar[Mapping[str, Any]] = WITH_PAIRS

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        windows: Sequence[int] = (3, 2),
        layers: Sequence[int] = (2, 3, 5),
        size: int = 512,
        dropout: float = 0.1,
        loss: str = "listmle",
        pair_loss_weight: float = 1.0,
    ) -> None:
        super().__init__(encoder, loss, pair_loss_weight, reads_pairs=True)
        for name, values, least in (("windows", windows, 2), ("layers", layers, 1)):
            if not isinstance(values, list | tuple) or not values:
                raise OptionError(f"{name} must be a list of whole numbers, not {values!r}")
            for value in values:
                check_count(f"each of {name}", value, least)
        if len(layers) != len(windows) + 1:
            raise OptionError(
                f"layers must list {len(windows) + 1} depths: one for the encoder's graph, and one a window"
            )
        check_count("size", size)
        check_fraction("dropout", dropout)
        self.window_losses = [DistanceLoss(1, window - 1) for window in windows]
        self.window_heads = nn.Linear(encoder.hidden_size, len(windows))
        self.dropout = nn.Dropout(dropout)
        self.networks = nn.ModuleList(_GraphNetwork(encoder.hidden_size, size, depth) for depth in layers)
        self.scorer = _scorer([len(layers) * size, size])

    def graphs(self, encoding: PairEncoding) -> list[Tensor]:
        """Each graph's edge weights [B,N,N]: positive logits, in a pair's stronger direction only.

        The classifiers learn from their own labels alone, so no gradient passes through the edges.
        """
        # The two directions of "precedes" are two readings of one edge.
        logits = [(encoding.logits - encoding.logits.mT) / 2, *self._window_logits(encoding)]
        return [one.detach().relu().where(encoding.pair_mask & (one - one.mT > _TIE), 0) for one in logits]

    def remember(self, encoding: PairEncoding) -> Tensor:
        """Each sentence's score, [B,N]."""
        sentences = self.dropout(required_vectors(encoding, "sentences"))
        runs = zip(self.networks, self.graphs(encoding), strict=True)
        scores: Tensor = self.scorer(
            torch.cat([network(sentences, graph) for network, graph in runs], dim=-1)
        )
        return scores.squeeze(-1)

    def order_losses(self, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """The listwise loss, plus those of the windows' heads."""
        heads = zip(self.window_losses, self._window_logits(encoding), strict=True)
        windows = sum(loss(logits, encoding.pair_mask, examples) for loss, logits in heads)
        return super().order_losses(encoding, examples) + self.pair_loss_weight * windows

    def _window_logits(self, encoding: PairEncoding) -> Sequence[Tensor]:
        logits: Tensor = self.window_heads(required_vectors(encoding, "pairs"))
        return logits.unbind(-1)


class _GraphNetwork(nn.Module):
    """Layers of h <- ReLU(norm(W(h + A h))), then a projection of the input and of every layer."""

    def __init__(self, input_size: int, size: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(size if index else input_size, size), nn.LayerNorm(size), nn.ReLU())
            for index in range(depth)
        )
        self.project = nn.Linear(input_size + depth * size, size)

    def forward(self, sentences: Tensor, graph: Tensor) -> Tensor:
        """`sentences` [B,N,H] and the edge weights [B,N,N] -> [B,N,size]."""
        states = [sentences]
        for layer in self.layers:
            states.append(layer(states[-1] + graph.to(states[-1].dtype) @ states[-1]))
        projected: Tensor = self.project(torch.cat(states, dim=-1))
        return projected


def _scorer(sizes: Sequence[int]) -> nn.Sequential:
    """An MLP through these widths to one number."""
    hidden = (part for at, size in enumerate(sizes[1:]) for part in (nn.Linear(sizes[at], size), nn.ReLU()))
    return nn.Sequential(*hidden, nn.Linear(sizes[-1], 1))

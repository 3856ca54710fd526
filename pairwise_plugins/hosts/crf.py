"""A distribution over whole orders, from precedence, adjacency and boundary scores, on any encoder."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders.scores import OrderScores, outline_first
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import check_finite, encode, required_vectors
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.losses.crf import CrfLoss, Potentials
from pairwise_plugins.hosts.losses.cross_entropy import PairLoss
from pairwise_plugins.hosts.losses.unrelated import unrelated_loss, without_unrelated
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, truncated_counts
from pairwise_plugins.support.options import check_count, check_fraction

# The partition function takes 2^N N^2 numbers a paragraph.
_MOST_EXACT = 16


class CrfHost(NeuralHost):
    """The `crf` host; docs/crf.md describes the model and its options."""

    encoder_defaults: ClassVar[Mapping[str, Any]] = {"outputs": ("sentences",)}
    head_options: ClassVar[tuple[str, ...]] = ("detect_unrelated",)
    passes_context = True

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        rank: int = 128,
        exact_sentences: int = 10,
        long_text: int = 10,
        pair_loss_share: float = 0.5,
        detect_unrelated: bool = False,
    ) -> None:
        super().__init__(encoder)
        if "sentences" not in encoder.outputs:
            raise OptionError("the crf host reads sentence vectors; give its encoder outputs=['sentences']")
        check_count("rank", rank)
        check_count("exact_sentences", exact_sentences, 2)
        if exact_sentences > _MOST_EXACT:
            raise OptionError(f"exact_sentences must be at most {_MOST_EXACT}, as each doubles the memory")
        check_count("long_text", long_text)
        check_fraction("pair_loss_share", pair_loss_share)
        self.long_text, self.pair_loss_share = long_text, pair_loss_share
        self.order_loss, self.pair_loss = CrfLoss(exact_sentences), PairLoss()
        size = encoder.hidden_size
        self.as_previous = nn.Linear(size, rank)
        self.as_next = nn.Linear(size, rank)
        # Every order has one first sentence, one last and N-1 neighbours, so biases here would cancel.
        self.ends = nn.Linear(size, 2, bias=False)
        self.pair_adjacency = nn.Linear(size, 1, bias=False) if "pairs" in encoder.outputs else None
        # A sentence's N-1 pair logits largely repeat one another, so their weight falls with N: it is
        # exp(a) (5/N)^b, and starts as a quarter at five sentences.
        self.precedence_weight = nn.Parameter(torch.tensor([math.log(1 / 4), 1.0]))
        self.detects_unrelated = detect_unrelated
        self.unrelated = nn.Linear(size, 1) if detect_unrelated else None

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """A mix of each paragraph's mean pair loss and its whole order's, plus the loss of `unrelated`."""
        shown = [example.with_unrelated() for example in examples]
        whole = encode(self.encoder, shown, [example.context for example in examples])
        encoding = without_unrelated(whole, examples)
        orders = self.order_loss(self.potentials(encoding), examples)
        pairs = self.pair_loss(encoding.logits, encoding.pair_mask, examples)
        losses = torch.lerp(orders, pairs, self.pair_loss_share)
        if (logits := self.unrelated_logits(whole)) is not None:
            losses = losses + unrelated_loss(logits, whole.mask, examples)
        return TrainingLoss(losses, truncated_counts(whole))

    def unrelated_logits(self, encoding: PairEncoding) -> Tensor | None:
        """[B,N], with `detect_unrelated`."""
        if self.unrelated is None:
            return None
        logits: Tensor = self.unrelated(required_vectors(encoding, "sentences")).squeeze(-1)
        return logits

    def potentials(self, encoding: PairEncoding) -> Potentials:
        """The four terms in float32, zero on the diagonal and at padding."""
        not_pairs, sentences = ~encoding.pair_mask, required_vectors(encoding, "sentences")
        previous, following = self.as_previous(sentences), self.as_next(sentences)
        adjacency = previous @ following.mT / previous.shape[-1] ** 0.5
        if self.pair_adjacency is not None:
            adjacency = adjacency + self.pair_adjacency(required_vectors(encoding, "pairs")).squeeze(-1)
        log_weight, power = self.precedence_weight.float()
        weights = log_weight.exp() * (5 / encoding.mask.sum(1)) ** power
        return Potentials(
            encoding.logits.float().masked_fill(not_pairs, 0) * weights[:, None, None],
            adjacency.float().masked_fill(not_pairs, 0),
            *self.ends(sentences).float().unbind(-1),
        )

    def order_scores(self, encoding: PairEncoding) -> list[OrderScores]:
        """Each paragraph's log-potentials, taking it for a whole text."""
        terms = [term.detach().cpu() for term in self.potentials(encoding)]
        check_finite(*terms)
        precedence, adjacency, first, last = (term.double().numpy() for term in terms)
        return [
            OrderScores.unchecked(precedence[at, :n, :n], adjacency[at, :n, :n], first[at, :n], last[at, :n])
            for at, n in enumerate(encoding.mask.sum(1).tolist())
        ]

    def search_scores(self, scores: OrderScores) -> OrderScores:
        """More weight on precedence in a long text, which keeps its outline."""
        return outline_first(scores, self.long_text)

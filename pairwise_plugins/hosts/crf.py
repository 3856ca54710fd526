"""A distribution over whole orders, from precedence, adjacency and boundary scores, on any encoder."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import torch
from torch import nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.hosts.crf_likelihood import Potentials, log_likelihoods, true_runs
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss, truncated_counts
from pairwise_plugins.hosts.pairwise import pair_losses
from pairwise_plugins.support.options import check_count, check_fraction

# The partition function takes 2^N N^2 numbers a paragraph.
_MOST_EXACT_SENTENCES = 16


class CrfHost(NeuralHost):
    """The `crf` host; docs/crf.md describes the model and its options."""

    encoder_defaults: ClassVar[Mapping[str, Any]] = {"outputs": ("sentences",)}

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        rank: int = 128,
        exact_sentences: int = 10,
        long_text: int = 10,
        pair_loss_share: float = 0.5,
    ) -> None:
        super().__init__(encoder)
        if "sentences" not in encoder.outputs:
            raise OptionError(
                "the crf host reads sentence vectors; create its encoder with outputs=['sentences']"
            )
        check_count("rank", rank)
        check_count("exact_sentences", exact_sentences, 2)
        if exact_sentences > _MOST_EXACT_SENTENCES:
            raise OptionError(
                f"exact_sentences must be at most {_MOST_EXACT_SENTENCES}, as each doubles the memory"
            )
        check_count("long_text", long_text)
        check_fraction("pair_loss_share", pair_loss_share)
        self.exact_sentences, self.long_text, self.pair_loss_share = (
            exact_sentences,
            long_text,
            pair_loss_share,
        )
        size = encoder.hidden_size
        self.as_previous = nn.Linear(size, rank)
        self.as_next = nn.Linear(size, rank)
        # Every order has one first sentence, one last and N-1 neighbours, so biases here would cancel.
        self.ends = nn.Linear(size, 2, bias=False)
        self.pair_adjacency = nn.Linear(size, 1, bias=False) if "pairs" in encoder.outputs else None
        # A sentence's N-1 pair logits largely repeat one another, so their weight falls with N: it is
        # exp(a) (5/N)^b, and starts as a quarter at five sentences.
        self.precedence_weight = nn.Parameter(torch.tensor([math.log(1 / 4), 1.0]))

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """A mix of each paragraph's mean pair loss and its order's negative log-likelihood a choice."""
        encoding = self.encoder([example.sentences for example in examples])
        potentials = self.potentials(encoding)
        runs = [true_runs(example, self.exact_sentences) for example in examples]
        facts = [
            (example.opens, example.closes, len(cut) - 1) for example, cut in zip(examples, runs, strict=True)
        ]
        opens, closes, choices = potentials.first.new_tensor(facts).unbind(1)
        potentials = potentials._replace(
            first=potentials.first * opens[:, None], last=potentials.last * closes[:, None]
        )
        with torch.autocast(encoding.mask.device.type, enabled=False):
            orders = -log_likelihoods(potentials, runs) / choices.clamp(min=1)
        pairs = pair_losses(encoding.logits, encoding.pair_mask, examples)
        return TrainingLoss(torch.lerp(orders, pairs, self.pair_loss_share), truncated_counts(encoding))

    def potentials(self, encoding: PairEncoding) -> Potentials:
        """The four terms in float32, zero on the diagonal and at padding."""
        if encoding.sentences is None or (self.pair_adjacency is not None and encoding.pairs is None):
            raise OptionError(
                f"{type(self.encoder).__name__}'s forward must fill in everything that its outputs name"
            )
        not_pairs = ~encoding.pair_mask
        sentences = encoding.sentences.masked_fill(~encoding.mask[:, :, None], 0)
        previous, following = self.as_previous(sentences), self.as_next(sentences)
        adjacency = previous @ following.mT / previous.shape[-1] ** 0.5
        if self.pair_adjacency is not None:
            adjacency = adjacency + self.pair_adjacency(encoding.pairs).squeeze(-1)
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
        if not all(term.isfinite().all() for term in terms):
            raise CheckpointError("the model's scores are not finite; try float32, or another checkpoint")
        precedence, adjacency, first, last = (term.numpy() for term in terms)
        return [
            OrderScores(precedence[at, :n, :n], adjacency[at, :n, :n], first[at, :n], last[at, :n])
            for at, n in enumerate(encoding.mask.sum(1).tolist())
        ]

    def search_scores(self, scores: OrderScores) -> OrderScores:
        """More weight on precedence in a long text, which keeps its outline.

        There every order is unlikely, and the likeliest chains good neighbours at the outline's expense.
        """
        assert scores.precedence is not None
        emphasis = max(scores.sentence_count / self.long_text, 1) ** 2
        return OrderScores(emphasis * scores.precedence, scores.adjacency, scores.first, scores.last)

"""The `seq2seq` host (Li and Jurafsky 2016): good neighbours are those that help to generate each other."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders.scores import OrderScores
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import check_finite, required_vectors
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.losses.cross_entropy import true_positions
from pairwise_plugins.hosts.lstm import lstm_states
from pairwise_plugins.hosts.vectors import VectorHost
from pairwise_plugins.support.options import check_count, check_fraction

# Sentences are generated in groups whose logits [R,L,V] have at most this many numbers.
_LOGITS_PER_GROUP = 2**22


class Seq2SeqHost(VectorHost):
    """One LSTM generates a sentence from the vector of the one before it, of the one after it, or of none.

    Its words are the tokens of the encoder's first backbone, with their ids taken modulo `vocabulary`.
    """

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        size: int = 256,
        vocabulary: int = 32768,
        dropout: float = 0.1,
        pair_loss_weight: float = 0.5,
    ) -> None:
        super().__init__(encoder, pair_loss_weight)
        check_count("size", size)
        check_count("vocabulary", vocabulary, 2)
        check_fraction("dropout", dropout)
        self.vocabulary = vocabulary
        words = self._word_count(encoder)
        self.embeddings, self.words = nn.Embedding(words, size), nn.Linear(size, words)
        self.lstm, self.dropout = nn.LSTM(size, size, batch_first=True), nn.Dropout(dropout)
        self.as_previous, self.as_next = (nn.Linear(encoder.hidden_size, size) for _ in range(2))

    def order_losses(self, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """A token's negative log-likelihood, averaged over true neighbours both ways and lone sentences."""
        positions, mask = true_positions(examples, encoding.mask), encoding.mask
        neighbours = encoding.pair_mask & (positions[:, None, :] - positions[:, :, None] == 1)
        together, alone = self._likelihoods(encoding, neighbours)
        return -(together.sum((1, 2)) + alone.sum(1)) / (3 * mask.sum(1) - 2)

    def order_scores(self, encoding: PairEncoding) -> list[OrderScores]:
        """Adjacency: log p(j | i before it) + log p(i | j after it) - log p(j) - log p(i), each a token's."""
        together, alone = self._likelihoods(encoding, encoding.pair_mask)
        gains = (together - alone[:, :, None] - alone[:, None, :]).detach().cpu()
        check_finite(gains)
        counts = encoding.mask.sum(1).tolist()
        return [OrderScores(adjacency=gains[at, :n, :n].numpy()) for at, n in enumerate(counts)]

    def _word_count(self, encoder: PairEncoder) -> int:
        if not (backbones := named_backbones(encoder)):
            raise OptionError(
                "the seq2seq host needs the tokenizer of an encoder that is built on a Backbone"
            )
        return min(self.vocabulary, len(backbones[0][1].tokenizer))

    def _check_replacement(self, encoder: PairEncoder) -> None:
        super()._check_replacement(encoder)
        if self._word_count(encoder) != self.words.out_features:
            raise OptionError(
                "this host generates the old encoder's tokens, and the new one has others; "
                "train a new host on it"
            )

    def _likelihoods(self, encoding: PairEncoding, selected: Tensor) -> tuple[Tensor, Tensor]:
        """Both directions' sum for the `selected` pairs [B,N,N], and each sentence's own [B,N]."""
        mask, vectors = encoding.mask, required_vectors(encoding, "sentences")
        name, backbone = named_backbones(self.encoder)[0]
        # The limits are those of the encoder that holds the backbone, which may be inside a wrapper.
        reader = self.encoder.get_submodule(name.rpartition(".")[0])
        room = getattr(reader, "max_length", backbone.max_length) - backbone.rows.special_count(1)
        room = min(room, getattr(reader, "max_sentence_length", None) or room)
        tokens = backbone.rows.tokenize([text for one in encoding.paragraphs for text in one.sentences])
        rows = [torch.tensor(backbone.rows.row([words[:room]]).input_ids) for words in tokens]
        numbers = (mask.flatten().cumsum(0) - 1).view_as(mask)
        owner, i, j = selected.nonzero().unbind(1)
        previous, following = self.as_previous(vectors), self.as_next(vectors)
        conditions = torch.cat([previous[owner, i], following[owner, j], torch.zeros_like(previous[mask])])
        targets = torch.cat([numbers[owner, j], numbers[owner, i], numbers[mask]]).tolist()
        found = self._generate([rows[target] for target in targets], conditions)
        forward, backward, alone = found.split([len(i), len(j), len(rows)])
        return (
            found.new_zeros(selected.shape).masked_scatter(selected, forward + backward),
            found.new_zeros(mask.shape).masked_scatter(mask, alone),
        )

    def _generate(self, rows: list[Tensor], conditions: Tensor) -> Tensor:
        """The mean log-likelihood [R] of each row's tokens after its first, given its condition [R,size]."""
        size = max(_LOGITS_PER_GROUP // (max(map(len, rows)) * self.words.out_features), 1)
        found = []
        for start in range(0, len(rows), size):
            ids = nn.utils.rnn.pad_sequence(rows[start : start + size], True, -1).to(conditions.device)
            real, ids = ids[:, 1:] >= 0, ids % self.words.out_features
            inputs = self.embeddings(ids[:, :-1]) + conditions[start : start + size, None]
            states = lstm_states(self.lstm, self.dropout(inputs))[real]
            losses = functional.cross_entropy(self.words(states).float(), ids[:, 1:][real], reduction="none")
            found.append(-losses.new_zeros(real.shape).masked_scatter(real, losses).sum(1) / real.sum(1))
        return torch.cat(found)

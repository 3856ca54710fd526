"""The `pointer` host: a pointer network put together from a context, a history, keys and a score."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor, nn

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.decoders.base import check_width
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.encoders.base import required_vectors
from pairwise_plugins.encoders.paragraph_transformer import checked_heads
from pairwise_plugins.hosts.losses.cross_entropy import PointerLoss, true_positions
from pairwise_plugins.hosts.pointer.contexts import AttentionReads, LstmContext, TransformerContext
from pairwise_plugins.hosts.pointer.entity_graph import EntityGraph
from pairwise_plugins.hosts.pointer.gated import GatedContext, GatedHistory
from pairwise_plugins.hosts.pointer.keys import Keys, PrefixKeys, RelationKeys, StaticKeys
from pairwise_plugins.hosts.pointer.network import SCORES, History, LstmHistory, Memory, PointerNetwork
from pairwise_plugins.hosts.pointer.prefixes import teacher_forced
from pairwise_plugins.hosts.vectors import WITH_PAIRS, StepwiseHost, VectorHost
from pairwise_plugins.support.options import check_choice, check_count, check_fraction


class PointerHost(StepwiseHost, VectorHost):
    """docs/systems.md describes the options. Every part has the encoder's width, H."""

    pointer: PointerNetwork

    def __init__(
        self,
        encoder: PairEncoder,
        *,
        context: str = "transformer",
        keys: str = "both",
        history: str = "lstm",
        score: str = "additive",
        layers: int = 2,
        heads: int | None = None,
        dropout: float = 0.1,
        beam_width: int = 16,
        pair_loss_weight: float = 0.5,
        entities: str = "nouns",
        parser: str | None = None,
    ) -> None:
        super().__init__(encoder, pair_loss_weight, reads_pairs=keys == "relations")
        size = encoder.hidden_size
        count = checked_heads(size, heads)
        check_count("layers", layers)
        check_fraction("dropout", dropout)
        check_width("beam_width", beam_width)
        check_choice("score", score, SCORES)
        self.beam_width, self.pointer_loss, self.dropout = beam_width, PointerLoss(), nn.Dropout(dropout)
        self.context: nn.Module = _chosen(
            "context",
            context,
            transformer=lambda: TransformerContext(size, layers, count, dropout),
            lstm=lambda: LstmContext(size),
            reads=lambda: AttentionReads(size, layers),
            gated=lambda: GatedContext(size, layers, count, dropout),
            entities=lambda: EntityGraph(size, layers, entities, parser),
        )
        key_maker: Keys = _chosen(
            "keys",
            keys,
            sentences=lambda: StaticKeys(size, [0]),
            context=lambda: StaticKeys(size, [1]),
            both=lambda: StaticKeys(size, [0, 1]),
            relations=lambda: RelationKeys(size),
            prefix=lambda: PrefixKeys(size),
        )
        reader: History = _chosen(
            "history",
            history,
            lstm=lambda: LstmHistory(size),
            gated=lambda: GatedHistory(size, layers, count),
        )
        self.pointer = PointerNetwork(size, reader, key_maker, score)

    @classmethod
    def encoder_defaults_for(cls, options: Mapping[str, Any]) -> Mapping[str, Any]:
        """Only relational keys read pairs."""
        return WITH_PAIRS if options.get("keys") == "relations" else cls.encoder_defaults

    def remember(self, encoding: PairEncoding) -> Memory:
        """Read the sentences in context, and prepare the pointer's tables."""
        sentences = self.dropout(required_vectors(encoding, "sentences"))
        in_context, paragraph = self.context(sentences, encoding)
        return self.pointer.remember(sentences, in_context, paragraph, encoding)

    def order_losses(self, encoding: PairEncoding, examples: Sequence[TrainingExample]) -> Tensor:
        """The mean cross-entropy of the true next sentence, plus the losses of the keys' own heads."""
        memory, mask = self.remember(encoding), encoding.mask
        orders = true_positions(examples, mask).argsort(1)
        choices = self.pointer_loss(teacher_forced(self.pointer, memory, mask, orders), orders, mask)
        return choices + self.pair_loss_weight * self.pointer.keys.loss(memory.keys, encoding, examples)


def _chosen(option: str, name: str, /, **makers: Any) -> Any:
    check_choice(option, name, makers)
    return makers[name]()

"""An ordering model of your own around any encoder: python own_model.py CORPUS OUTPUT ENCODER [BACKBONE]"""

import sys
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from pairwise_plugins import Orderer, register_host
from pairwise_plugins.data import read_paragraphs
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.encoders import PairEncoder, PairEncoding
from pairwise_plugins.hosts import NeuralHost, TrainingExample, TrainingLoss
from pairwise_plugins.training import TrainingConfig, train


@register_host("ranker")
class Ranker(NeuralHost):
    """Predicts how far into its paragraph each sentence stands, and sorts by that."""

    encoder_defaults: ClassVar[dict[str, Any]] = {"outputs": ("sentences",)}
    passes_context = True  # `encode_examples` gives the encoder any title or query

    def __init__(self, encoder: PairEncoder) -> None:
        super().__init__(encoder)
        self.place = nn.Linear(encoder.hidden_size + 1, 1)

    def places(self, encoding: PairEncoding) -> Tensor:
        """[B,N], from each sentence's vector and the share of the others that seem to precede it."""
        assert encoding.sentences is not None
        precedes = encoding.logits.sigmoid() * encoding.pair_mask
        share = precedes.sum(1) / encoding.mask.sum(1, keepdim=True)
        places: Tensor = self.place(torch.cat([encoding.sentences, share[:, :, None]], dim=-1))
        return places.squeeze(-1).float()

    def forward(self, examples: Sequence[TrainingExample]) -> TrainingLoss:
        """One loss a paragraph. Each example has shuffled `sentences` and their true `positions`."""
        encoding = self.encode_examples(examples)
        places, losses = self.places(encoding), []
        for index, example in enumerate(examples):
            truth = places.new_tensor(example.positions)
            count, real = len(truth), encoding.pair_mask[index]
            precedes = (truth[:, None] < truth[None, :])[real[:count, :count]].float()
            pair_loss = functional.binary_cross_entropy_with_logits(encoding.logits[index][real], precedes)
            losses.append(pair_loss + functional.mse_loss(places[index, :count], truth / count))
        cut = torch.zeros_like(encoding.mask) if encoding.truncated is None else encoding.truncated
        return TrainingLoss(torch.stack(losses), cut.sum(1))

    def decode(self, encoding: PairEncoding, decoder: Decoder) -> list[list[int]]:
        """Each paragraph's slots, first to last."""
        rows = zip(self.places(encoding), encoding.mask, strict=True)
        return [places[real].argsort(stable=True).tolist() for places, real in rows]


def main(corpus: str, output: str, encoder: str, *backbone: str, **options: Any) -> None:
    """Train, load what was saved, and order the corpus's first paragraph from its reverse."""
    train(
        TrainingConfig(
            train=corpus, output=output, host="ranker", encoder=encoder, backbone=backbone, **options
        )
    )
    first = next(read_paragraphs(corpus))
    print(*Orderer.from_pretrained(output).order(first.sentences[::-1]).sentences, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])

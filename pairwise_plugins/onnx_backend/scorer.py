"""The heads of `joint` and of the `pairwise` and `crf` hosts, in NumPy."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.decoders.scores import OrderScores, outline_first
from pairwise_plugins.errors import CheckpointError
from pairwise_plugins.host import Scores
from pairwise_plugins.onnx_backend.encoder import OnnxEncoder
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.text.paragraph import Paragraph
from pairwise_plugins.text.tokens import token_cache


class OnnxScorer:
    """Scores paragraphs as the exported host does. The graph has applied the heads' linear layers."""

    def __init__(self, encoder: OnnxEncoder) -> None:
        self.encoder = encoder
        self.reads_context = bool(encoder.settings.windows.get("context_length"))

    def score_paragraphs(self, paragraphs: Sequence[Paragraph]) -> list[Scores]:
        """Read each paragraph once. Those of one length share their array operations."""
        texts = [paragraph.sentences for paragraph in paragraphs]
        with token_cache():
            values, cut = self.encoder(texts, [paragraph.context for paragraph in paragraphs])
            unknown = list(map(self.encoder.rows.unknown_share, texts))
        if not np.isfinite(values).all():
            raise CheckpointError(f"the model's scores are not finite; try {spell('backend', 'torch')}")
        starts = np.cumsum([0, *map(len, texts)])[:-1]
        truncated = np.add.reduceat(cut, starts, dtype=int).tolist()
        by_length, found = defaultdict(list), {}
        for index, text in enumerate(texts):
            by_length[len(text)].append(index)
        for length, indices in by_length.items():
            parts = self._parts(values[starts[indices, None] + np.arange(length)].astype(np.float64))
            unrelated = _sigmoid(parts["unrelated"][:, :, 0]) if "unrelated" in parts else None
            for at, (index, (matrix, potentials)) in enumerate(zip(indices, self._heads(parts), strict=True)):
                crf = self.encoder.settings.crf
                searched = outline_first(potentials, crf["long_text"]) if potentials and crf else None
                found[index] = Scores(
                    matrix,
                    potentials,
                    searched,
                    truncated=truncated[index],
                    unknown_share=unknown[index],
                    unrelated=None if unrelated is None else unrelated[at],
                )
        return [found[index] for index in range(len(texts))]

    def _parts(self, values: Floats) -> dict[str, Floats]:
        """Features [B,N,D] -> the output [B,N,...] of each head, by name."""
        widths = self.encoder.settings.features
        return dict(zip(widths, np.split(values, np.cumsum([*widths.values()])[:-1], axis=2), strict=True))

    def _heads(self, parts: dict[str, Floats]) -> list[tuple[Floats, OrderScores | None]]:
        """Each paragraph's pair probabilities [N,N] and potentials."""
        crf, count = self.encoder.settings.crf, parts["left"].shape[1]
        scores = parts["earliness"] + _bilinear(parts["left"], parts["right"])
        logits = scores - scores.swapaxes(1, 2)
        matrices = _sigmoid(logits)
        if crf is None:
            return [(matrix, None) for matrix in matrices]
        precedence = logits * math.exp(crf["log_weight"]) * (5 / count) ** crf["power"]
        adjacency = _bilinear(parts["as_previous"], parts["as_next"]) * (1 - np.eye(count))
        first, last = parts["ends"].transpose(2, 0, 1).copy()
        return list(
            zip(matrices, map(OrderScores.unchecked, precedence, adjacency, first, last), strict=True)
        )


def _sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -logits))
    return probabilities


def _bilinear(left: Floats, right: Floats) -> Floats:
    """[B,N,R] and [B,N,R] -> [B,N,N]."""
    products: Floats = left @ right.swapaxes(1, 2) / math.sqrt(left.shape[2])
    return products

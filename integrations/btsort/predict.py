"""Any model's pair probabilities as the verdicts of a `test_results.tsv`."""

import logging
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pairwise_plugins.answers.scoring import scored
from pairwise_plugins.answers.tally import Tally
from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.errors import OptionError
from pairwise_plugins.integrations.btsort.pairs import Document, Pair, Verdict
from pairwise_plugins.orderer import Orderer

logger = logging.getLogger(__name__)


def predict(
    orderer: Orderer, documents: Sequence[Document], *, one_way: bool = False, seed: int = 0
) -> Iterator[Document]:
    """Each document with a verdict on every pair: by P(A,B) - P(B,A), or if `one_way` by P(A,B) alone."""
    tally = Tally()
    # An orderer shows copies of a sentence in the order given, and the rows are scored by gold index.
    rng = np.random.default_rng([seed, 3])
    shuffles = [rng.permutation(len(document.sentences)) for document in documents]
    paragraphs = (
        Paragraph(tuple(document.sentences[origin] for origin in origins), document.id)
        for document, origins in zip(documents, shuffles, strict=True)
    )
    found = scored(orderer, paragraphs, None)
    for document, origins, (slots, scores) in zip(documents, shuffles, found, strict=True):
        matrix = slots.restore_matrix(scores.pair_probabilities)
        if matrix is None:
            raise OptionError("this model gives orders but no pair probabilities; choose another")
        tally.count(scores)
        places = origins.argsort()
        matrix = matrix[np.ix_(places, places)]
        yield replace(document, pairs=[_judged(pair, matrix, one_way) for pair in document.pairs])
    tally.log(logger)


def _judged(pair: Pair, probabilities: Floats, one_way: bool) -> Pair:
    forward = float(probabilities[pair.index_a, pair.index_b])
    backward = float(probabilities[pair.index_b, pair.index_a])
    shares = (
        (1 - forward, forward) if one_way else ((1 - forward + backward) / 2, (1 - backward + forward) / 2)
    )
    # Logarithms are logits whose softmax gives the shares back; the floor keeps them finite.
    logit_0, logit_1 = (math.log(max(share, sys.float_info.min)) for share in shares)
    return pair._replace(verdict=Verdict(logit_0, logit_1, int(logit_1 > logit_0)))

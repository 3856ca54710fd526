"""Scoring the predictions in a `test_results.tsv`."""

import logging
import math
from typing import Any

import numpy as np

from pairwise_plugins.data import Paragraph
from pairwise_plugins.decoders import Decoder
from pairwise_plugins.decoders.arrays import Floats
from pairwise_plugins.evaluation.report import score_order, score_pairs, summarize
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.integrations.btsort.pairs import Document, Verdict
from pairwise_plugins.integrations.btsort.tsv import read_documents
from pairwise_plugins.orderer import check_decodable
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell

logger = logging.getLogger(__name__)

# Equal logits must still give the edge that the row predicts.
_LEAST_CONFIDENCE = math.nextafter(0.5, 1)


def score_results(
    source: StrPath,
    decoder: Decoder,
    *,
    seed: int = 0,
    gold_numbering: bool = False,
    encoding: str | None = None,
    on_error: str | None = None,
) -> dict[str, Any]:
    """The report of `evaluate` for a results file. The decoder sees the sentences numbered at random."""
    documents = read_documents(source, verdicts=True, encoding=encoding, on_error=on_error)
    paragraphs = [Paragraph(document.sentences, document.id) for document in documents]
    for paragraph in paragraphs:
        check_decodable(paragraph, decoder)
    if gold_numbering:
        logger.warning(
            f"these figures are inflated: with {spell('gold_numbering')}, cycles and ties resolve toward "
            "the answer, as in the authors' script; use them only to compare with published B-TSort figures"
        )
    verdicts = [pair.verdict for document in documents for pair in document.pairs if pair.verdict]
    if contrary := sum(map(_contradicts_logits, verdicts)):
        logger.warning(
            "in %d of %d rows the prediction is not the higher logit; edges follow the prediction",
            contrary,
            len(verdicts),
        )
    rng = np.random.default_rng([seed, 2])
    scores = []
    for document in documents:
        probabilities, gold = _probabilities(document), range(len(document.sentences))
        origins = list(gold) if gold_numbering else rng.permutation(len(gold)).tolist()
        # The decoder gets a matrix, not rows, so the gold order of the rows cannot reach it either.
        order = [origins[node] for node in decoder.model_order(probabilities[np.ix_(origins, origins)])]
        metrics = score_order(order, gold) | score_pairs(probabilities, gold, origins, decoder)
        scores.append(ParagraphScore(metrics, len(gold)))
    settings = {"one-sentence": "left-out", "numbering": "gold" if gold_numbering else f"random,seed={seed}"}
    return summarize(scores, paragraphs, decoder, **settings) | {"empty_paragraphs": 0}


def _probabilities(document: Document) -> Floats:
    """[N,N] by gold position. A row's prediction gives the direction and its logits the confidence."""
    count = len(document.sentences)
    matrix = np.full((count, count), 0.5)
    for _, _, index_a, index_b, verdict in document.pairs:
        assert verdict is not None
        confidence = max(1 / (1 + math.exp(-abs(verdict.logit_1 - verdict.logit_0))), _LEAST_CONFIDENCE)
        before, after = (index_a, index_b) if verdict.label else (index_b, index_a)
        matrix[before, after], matrix[after, before] = confidence, 1 - confidence
    return matrix


def _contradicts_logits(verdict: Verdict) -> bool:
    return verdict.logit_1 < verdict.logit_0 if verdict.label else verdict.logit_1 > verdict.logit_0

"""Evaluation shared among the processes of a run."""

from typing import Any

from accelerate import Accelerator
from accelerate.utils import gather_object

from pairwise_plugins.answers.request import Request
from pairwise_plugins.data import Paragraph
from pairwise_plugins.errors import CheckpointError, TrainingError
from pairwise_plugins.evaluation.report import score_ordering, summarize
from pairwise_plugins.evaluation.score_table import ParagraphScore
from pairwise_plugins.orderer import Orderer


def validate(orderer: Orderer, paragraphs: list[Paragraph], accelerator: Accelerator) -> dict[str, Any]:
    """The report for all `paragraphs`, the same in every process. Each paragraph is scored exactly once."""
    rank, ranks = accelerator.process_index, accelerator.num_processes
    # Contiguous shards keep the corpus's order when joined.
    shard = paragraphs[len(paragraphs) * rank // ranks : len(paragraphs) * (rank + 1) // ranks]
    scores: list[ParagraphScore | str]
    try:
        with accelerator.autocast():
            answers = zip(Request(constraints=None).orderings(orderer, shard), shard, strict=True)
            scores = [score_ordering(ordering, gold, orderer.decoder) for ordering, gold in answers]
    except CheckpointError as error:
        scores = [str(error)]  # passed on to the other processes, which would otherwise hang
    gathered = gather_object(scores)
    if failures := [score for score in gathered if isinstance(score, str)]:
        raise TrainingError(f"validation failed: {failures[0]}")
    return summarize(gathered, paragraphs, orderer.decoder)

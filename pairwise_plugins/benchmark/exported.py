"""Pair models after `pairwise export --to onnx`, against CrossEncoder on the same pairs."""

import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from pairwise_plugins.benchmark import measures
from pairwise_plugins.benchmark.baselines import untrained_host
from pairwise_plugins.benchmark.ordering import against_peer, order_all
from pairwise_plugins.benchmark.peers import Peer, correlation
from pairwise_plugins.benchmark.settings import OURS
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.format import ONNX_FOLDER
from pairwise_plugins.data import Paragraph
from pairwise_plugins.onnx_backend.convert.form import write_onnx_form
from pairwise_plugins.onnx_backend.model import OnnxModel
from pairwise_plugins.orderer import Orderer

logger = logging.getLogger(__name__)


def exported_models(name: str, options: Mapping[str, Any], folder: Path) -> dict[str, Orderer]:
    """The encoder `name` in `pairwise` and in `berson`. `folder` keeps them, for other numbers of threads."""
    pairwise, berson = folder / "pairwise", folder / "berson"
    if not folder.exists():
        logger.info("exporting %s", name)
        untrained_host("pairwise", name, options).save(pairwise)
        write_onnx_form(open_checkpoint(pairwise), pairwise / ONNX_FOLDER)
        # BERSON would otherwise cut long sentences, and so do less work than CrossEncoder.
        untrained_host("berson", name, {**options, "max_sentence_length": None}).save(berson)
        # Its backbone has the same weights, and so the same graph.
        cast(OnnxModel, Orderer.from_pretrained(pairwise).scorer).save_into(open_checkpoint(berson))
    return {OURS: Orderer.from_pretrained(pairwise), f"{OURS}, BERSON": Orderer.from_pretrained(berson)}


def measure_exported(
    models: Mapping[str, Orderer], sample: list[Paragraph], peer: Peer, exact: Tensor, repeats: int
) -> dict[str, Any]:
    """The table of the `exported` part. `exact` has the float32 logits [P] of the sample's pairs."""
    works: dict[str, measures.Work] = {name: partial(order_all, one, sample) for name, one in models.items()}
    scores = models[OURS].scorer.score_paragraphs(sample)
    matrices = [np.asarray(one.pair_probabilities) for one in scores]
    ours = torch.from_numpy(np.concatenate([one[~np.eye(len(one), dtype=bool)] for one in matrices])).logit()
    return {
        "correlation": correlation(ours, exact),
        **against_peer(works, sample, peer, torch.device("cpu"), repeats),
    }

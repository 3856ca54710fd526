"""Averaging the stages of a pretrained model, and cutting the rank of its LoRA factors."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from pairwise_plugins.checkpoint import open_checkpoint, writing_checkpoint
from pairwise_plugins.checkpoints.format import (
    WEIGHTS_FILE,
)

Weights = dict[str, Any]


def merge(stage: Path, average: Sequence[int | str] = (), rank: int | None = None) -> Path:
    """Write `STAGE-merged`: the stage, or the mean of the `average` folders beside it, cut to `rank`."""
    folders = [stage.with_name(str(name)) for name in average] or [stage]
    weights = mean_weights(folders)
    output = stage.with_name(f"{stage.name}-merged")
    # The calibration was fitted to other weights.
    with writing_checkpoint(replace(open_checkpoint(stage), folder=output, calibration=None)) as staging:
        save_file(weights if rank is None else limit_rank(weights, rank), staging / WEIGHTS_FILE)
    return output


def mean_weights(folders: Sequence[Path]) -> Weights:
    """The mean of these light stages' weights. Each was trained from the one before."""
    weights = [load_file(folder / WEIGHTS_FILE) for folder in folders]
    mean = {}
    for key, last in weights[-1].items():
        # A stage appends its LoRA factors to the earlier ones, so the last `down` [rank,in] serves them all.
        if key.endswith(".lora_down"):
            if not all(np.array_equal(stage[key], last[: len(stage[key])]) for stage in weights):
                raise SystemExit(f"{folders[-1]} was not trained from the stages to average it with")
            mean[key] = last
            continue
        # The earlier stages lack a head that a later one added.
        parts = [stage[key] for stage in weights if key in stage]
        total = np.zeros(last.shape, np.float32)
        for part in parts:
            total[..., : part.shape[-1]] += part
        mean[key] = (total / len(parts)).astype(last.dtype)
    return mean


def limit_rank(whole: Weights, rank: int) -> Weights:
    """Light weights with each layer's change replaced by its nearest matrix of at most `rank`."""
    weights = dict(whole)
    for layer in [key.removesuffix(".lora_down") for key in weights if key.endswith(".lora_down")]:
        down, up = weights[f"{layer}.lora_down"], weights[f"{layer}.lora_up"]
        if len(down) > rank:
            # A truncated SVD of up @ down [out,in], without forming it.
            basis, triangle = np.linalg.qr(up.astype(float))
            left, values, right = np.linalg.svd(triangle @ down, full_matrices=False)
            # Half of the scale goes to each factor, to keep both inside float16's precise range.
            scale = np.sqrt(values[:rank])
            weights[f"{layer}.lora_down"] = (scale[:, None] * right[:rank]).astype(down.dtype)
            weights[f"{layer}.lora_up"] = (basis @ left[:, :rank] * scale).astype(up.dtype)
    return weights

"""Choosing where, and in what precision, a model runs."""

import logging
from contextlib import AbstractContextManager, nullcontext
from threading import RLock
from typing import Any

import torch
from torch import nn

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.options import check_choice

logger = logging.getLogger(__name__)

# Two threads on Apple's MPS can kill the process, even if each has a model of its own.
_LOCKS = {"mps": RLock()}
_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def choose_device(name: str | None) -> torch.device:
    """The device called `name`; by default CUDA, else Apple's MPS, else the CPU. A GPU is tried out first."""
    if name is not None:
        return _working_device(name)
    if torch.cuda.is_available():
        gpu = "cuda"
    elif torch.backends.mps.is_available():
        gpu = "mps"
    else:
        return torch.device("cpu")
    try:
        return _working_device(gpu)
    except OptionError as error:
        logger.warning("using the CPU, since %s does not work: %s", gpu, first_line(error.__cause__ or error))
        return torch.device("cpu")


def _working_device(name: str) -> torch.device:
    """torch calls a card available even if it has no kernels for it, and `meta` holds no data."""
    try:
        with device_lock(torch.device(name)):
            probe = torch.ones(2, 2, device=name)
            (probe @ probe).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error).split(". ")[0]
        raise OptionError(f"the device {name!r} is not available ({cause}); try cpu") from error
    return probe.device


def device_lock(device: torch.device) -> AbstractContextManager[Any]:
    """Hold this while using `device`. It does nothing on a device that threads can share."""
    return _LOCKS.get(device.type) or nullcontext()


def choose_dtype(name: str | None) -> torch.dtype:
    """The floating-point type called `name`; float32 by default."""
    name = (name or "float32").removeprefix("torch.")
    check_choice("dtype", name, _DTYPES)
    return _DTYPES[name]


def fast_dtype(device: torch.device) -> torch.dtype | None:
    """bfloat16 on a CUDA card that has it natively; otherwise None."""
    native = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if native else None


def speed_up_inference(model: nn.Module, device: torch.device) -> None:
    """Let the backbones multiply in `fast_dtype` during inference. Used if no dtype was asked for.

    Weights, normalisation and heads stay in float32.
    """
    for _, backbone in named_backbones(model):
        backbone.inference_dtype = fast_dtype(device)

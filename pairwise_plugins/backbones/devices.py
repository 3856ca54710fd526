"""Choosing where, and in what precision, a model runs."""

import torch
from torch import nn

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.options import check_choice

_DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}


def choose_device(name: str | None) -> torch.device:
    """The device called `name`; by default CUDA, else Apple's MPS, else the CPU."""
    if name is None:
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        probe = torch.empty(1, device=name)
        probe.cpu()  # torch also has devices that hold no data, such as meta
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error).split(". ")[0]
        raise OptionError(f"the device {name!r} is not available ({cause}); try cpu") from error
    return probe.device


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
    """Let the backbones multiply in `fast_dtype` when they are not learning: for when no dtype was asked for.

    Weights, normalisation and heads stay in float32.
    """
    for _, backbone in named_backbones(model):
        backbone.inference_dtype = fast_dtype(device)

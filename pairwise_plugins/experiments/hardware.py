"""What a figure was measured on."""

import platform
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch


def hardware(device: "torch.device | str") -> str:
    """The name of the card or the processor. Only a card's needs torch."""
    if str(device).startswith("cuda"):
        import torch

        return str(torch.cuda.get_device_name(torch.device(device)))
    if str(device).startswith("mps"):
        return "Apple GPU"
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return found[1]
    return f"{platform.processor() or platform.machine()} CPU"

"""Timers, peak memory and peak matrix-multiply throughput, for the benchmark."""

import statistics
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from pairwise_plugins.backbones.devices import fast_dtype

Work = Callable[[], object]


def has_bfloat16(device: torch.device) -> bool:
    """Whether it has instructions for that type. Emulating them would take minutes."""
    if device.type != "cpu":
        return fast_dtype(device) is not None
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def now(device: torch.device) -> float:
    """Seconds on the wall clock, once the device has finished all that it was given."""
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return time.perf_counter()


def seconds(work: Work, device: torch.device) -> float:
    """How long one call takes."""
    started = now(device)
    work()
    return now(device) - started


def measure(works: Mapping[str, Work], device: torch.device, repeats: int) -> dict[str, dict[str, Any]]:
    """`take_turns`, with each method's peak memory."""
    peaks = {name: peak_bytes(work, device) for name, work in works.items()}  # also the warm-up
    found = take_turns(works, device, repeats)
    return {name: found[name] | {"peak_bytes": peaks[name]} for name in works}


def take_turns(works: Mapping[str, Work], device: torch.device, repeats: int) -> dict[str, dict[str, Any]]:
    """Each method's times and their median. Runs are interleaved, so that drift affects all alike."""
    rounds = [{name: seconds(work, device) for name, work in works.items()} for _ in range(repeats)]
    times = {name: [turn[name] for turn in rounds] for name in works}
    return {name: {"seconds": times[name], "median": statistics.median(times[name])} for name in works}


def peak_bytes(work: Work, device: torch.device) -> int:
    """The most tensor memory that one call holds at once, beyond what existed before it, such as weights."""
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        work()
        return torch.cuda.max_memory_allocated(device) - before
    gauge = _TensorGauge()  # type: ignore[no-untyped-call]
    with gauge:
        work()
    return gauge.peak


class _TensorGauge(TorchDispatchMode):
    """Counts live tensors. The process's resident size would mostly show what its allocator has kept."""

    live = peak = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        given = _storages((args, kwargs))
        for address, storage in _storages(result).items():
            if address not in given:
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self.live += size
        self.peak = max(self.peak, self.live)


def _storages(values: Any) -> dict[int, torch.UntypedStorage]:
    storages = (leaf.untyped_storage() for leaf in tree_leaves(values) if isinstance(leaf, torch.Tensor))
    return {storage.data_ptr(): storage for storage in storages}


def matrix_products(config: Any, device: torch.device, dtype: torch.dtype) -> tuple[Work, int]:
    """Plain products in the shape of the model's feed-forward layer, and how many operations they take."""
    rows, count = (1024, 4) if device.type == "cpu" else (16384, 50)
    left = torch.randn(rows, config.hidden_size, device=device, dtype=dtype)
    right = torch.randn(config.hidden_size, config.intermediate_size, device=device, dtype=dtype)
    product = left @ right

    def multiply() -> None:
        for _ in range(count):
            torch.mm(left, right, out=product)

    return multiply, 2 * count * rows * right.numel()


def operations_per_token(config: Any) -> int:
    """Floating-point operations in the stock model's linear layers, for one token's forward pass."""
    layers = config.num_hidden_layers * getattr(config, "inner_group_num", 1)
    return int(2 * layers * config.hidden_size * (4 * config.hidden_size + 2 * config.intermediate_size))

"""What a transformer's linear layers are given on sample text.

A large layer's statistics take 80 MB, several times as much as its inputs. So each layer's calls are
recorded, and made again when its turn comes to be quantised.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from torch import nn

from pairwise_plugins.onnx_backend.convert.quantization import InputStatistics

#: Positional and keyword arguments.
Call = tuple[tuple[Any, ...], dict[str, Any]]


@contextmanager
def recorded_calls(layers: Iterable[nn.Module]) -> Iterator[dict[nn.Module, list[Call]]]:
    """The arguments of every call that each of `layers` gets in the block."""
    calls: dict[nn.Module, list[Call]] = {layer: [] for layer in layers}
    with ExitStack() as hooks:
        for layer in calls:
            hook = layer.register_forward_pre_hook(
                lambda called, given, named: calls[called].append((given, named)), with_kwargs=True
            )
            hooks.callback(hook.remove)
        yield calls


def input_statistics(
    layer: nn.Module, calls: Sequence[Call], linears: Iterable[nn.Linear]
) -> dict[nn.Module, InputStatistics]:
    """What each of `linears`, inside `layer`, is given in those `calls`."""
    found: dict[nn.Module, InputStatistics] = {one: InputStatistics(one.in_features) for one in linears}
    with ExitStack() as hooks:
        for linear in found:
            hook = linear.register_forward_pre_hook(
                lambda called, given: found[called].add(given[0].flatten(0, -2))
            )
            hooks.callback(hook.remove)
        for given, named in calls:
            layer(*given, **named)
    return found

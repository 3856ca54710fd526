"""A neural host's tensors on disk, in the complete and the light form."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from pairwise_plugins.backbones.backbone import named_backbones, pretrained_prefixes
from pairwise_plugins.backbones.kinds import Kind
from pairwise_plugins.backbones.lora import all_adapters, linear_weight, merge_adapters, merged_state
from pairwise_plugins.errors import CheckpointError, first_line

_DOWN, _UP = ".lora_down", ".lora_up"
_KINDS = "backbone_kinds"


def write_tensors(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    """Write a safetensors file. Tied weights are written once under each name."""
    seen: set[int] = set()
    separate = {}
    for name, tensor in tensors.items():
        tensor = tensor.detach().cpu().contiguous()
        separate[name] = tensor.clone() if tensor.untyped_storage().data_ptr() in seen else tensor
        seen.add(tensor.untyped_storage().data_ptr())
    try:
        save_file(separate, path, metadata)
    except SafetensorError as error:
        raise CheckpointError(f"cannot write {path.name}: {first_line(error)}") from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    """Map a safetensors file. Clone any tensor that is kept: Windows cannot replace a mapped file."""
    with _reading(path):
        return load_file(path)


def saved_kinds(path: Path) -> dict[str, Kind]:
    """The backbones, by name, that the weights were not trained to read at a CLS token."""
    with _reading(path), safe_open(path, "pt") as stored:
        return dict(json.loads((stored.metadata() or {}).get(_KINDS, "{}")))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise CheckpointError(f"{path} is missing or damaged: {first_line(error)}") from error


def check_tensors(found: Mapping[str, Tensor], expected: Mapping[str, Tensor], where: object) -> None:
    """Refuse weights that are missing, surplus or of the wrong shape, by name."""
    for fault, names in (("lacks", expected.keys() - found), ("has the surplus", found.keys() - expected)):
        if names:
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            raise CheckpointError(f"{where} {fault} weight {', '.join(sorted(names)[:3])}{more}")
    for name, tensor in expected.items():
        if found[name].shape != tensor.shape:
            raise CheckpointError(
                f"{where}: the weight {name} has shape {list(found[name].shape)}, not {list(tensor.shape)}"
            )


def save_weights(model: nn.Module, path: Path, *, light: bool) -> None:
    """Write all weights with LoRA merged, or if `light` only the heads and LoRA factors, in float16."""
    kinds = {backbone.name: backbone.kind for _, backbone in named_backbones(model) if backbone.kind != "cls"}
    metadata = {_KINDS: json.dumps(kinds)} if kinds else None
    if not light:
        write_tensors(merged_state(model), path, metadata)
        return
    tensors = _heads(model)
    for prefix, backbone in named_backbones(model):
        for name, (down, up) in all_adapters(backbone).items():
            tensors |= {f"{prefix}.model.{name}{_DOWN}": down, f"{prefix}.model.{name}{_UP}": up}
    halved = {key: t.half() if t.is_floating_point() else t for key, t in tensors.items()}
    write_tensors(halved, path, metadata)


def load_weights(model: nn.Module, path: Path, *, light: bool) -> None:
    """Fill a freshly built model from what `save_weights` wrote."""
    tensors = read_tensors(path)
    if light:
        for prefix, backbone in named_backbones(model):
            adapters = {}
            for name, layer in backbone.model.named_modules():
                key, weight = f"{prefix}.model.{name}", linear_weight(layer)
                if weight is not None and (isinstance(layer, nn.Linear) or key + _DOWN in tensors):
                    adapters[name] = _pop_factors(tensors, key, weight, path)
            merge_adapters(backbone, adapters)
    check_tensors(tensors, _heads(model) if light else model.state_dict(), path)
    model.load_state_dict(tensors, strict=False)


def _pop_factors(tensors: dict[str, Tensor], key: str, weight: Tensor, path: Path) -> tuple[Tensor, Tensor]:
    """Take a layer's two LoRA factors out of `tensors`, if they fit its `weight` [out,in]."""
    outputs, inputs = weight.shape
    down, up = key + _DOWN, key + _UP
    factors = {name: tensors.pop(name) for name in (down, up) if name in tensors}
    rank = factors[down].numel() // inputs if down in factors else 0
    shapes = {down: (rank, inputs), up: (outputs, rank)}
    check_tensors(factors, {name: torch.empty(shape, device="meta") for name, shape in shapes.items()}, path)
    return factors[down].clone(), factors[up].clone()


def _heads(model: nn.Module) -> dict[str, Tensor]:
    """Every weight outside the pretrained transformers."""
    inside = pretrained_prefixes(model)
    return {key: tensor for key, tensor in model.state_dict().items() if not key.startswith(inside)}

"""LoRA: peft trains the factors; they are merged here, so that ordering text never imports peft."""

import re
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.spelling import spell

#: By linear layer: `down` [rank,in] and `up` [out,rank], whose product is the change in its weight.
Adapters = dict[str, tuple[Tensor, Tensor]]


def linear_weight(layer: nn.Module) -> Tensor | None:
    """A view [out,in] of a linear layer's weight, which GPT-2 stores transposed; None for other layers."""
    if isinstance(layer, Conv1D):
        return layer.weight.T
    return layer.weight if isinstance(layer, nn.Linear) else None


def add_lora(backbone: Backbone, rank: int, alpha: float, top_layers: int | None = None) -> None:
    """Freeze the transformer and give its linear layers, or those of its `top_layers`, low-rank factors."""
    from peft import LoraConfig, inject_adapter_in_model

    model = backbone.model
    adapted = set((model if top_layers is None else _layer_stack(backbone)[-top_layers:]).modules())
    targets = {
        name: part
        for name, part in model.named_modules()
        if part in adapted and linear_weight(part) is not None
    }
    if not targets:
        raise OptionError(
            f"this encoder keeps no layers of {backbone.name} for LoRA to adapt; drop {spell('lora_rank')}"
        )
    settings: dict[str, Any] = {"r": rank, "lora_alpha": alpha, "target_modules": list(targets)}
    settings["fan_in_fan_out"] = any(isinstance(part, Conv1D) for part in targets.values())
    try:
        inject_adapter_in_model(LoraConfig(**settings), backbone.model)
    except ValueError as error:  # such as Mamba, which reads some weights without calling their layers
        raise OptionError(
            f"LoRA cannot adapt {backbone.name} ({first_line(error)}); drop {spell('lora_rank')}"
        ) from error


def _layer_stack(backbone: Backbone) -> nn.ModuleList:
    depth = getattr(backbone.model.config, "num_hidden_layers", None)
    for module in backbone.model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise OptionError(
        f"the layers of {backbone.name} have no weights of their own; drop {spell('lora_layers')}"
    )


def merge_adapters(backbone: Backbone, adapters: Adapters) -> None:
    """Add saved factors into the weights of a freshly loaded backbone."""
    with torch.no_grad():
        for name, (down, up) in adapters.items():
            weight = linear_weight(backbone.model.get_submodule(name))
            assert weight is not None
            weight += up.float() @ down.float()
    backbone.merged_adapters = adapters


def all_adapters(backbone: Backbone) -> Adapters:
    """Everything that separates the backbone from its source. Old and new factors stack in rank."""
    # A layer that LoRA left out has factors of rank 0, unless it is GPT-2's kind, which then has none.
    adapters = {
        name: (layer.weight.detach()[:0], layer.weight.detach()[:, :0])
        for name, layer in backbone.model.named_modules()
        if isinstance(layer, nn.Linear) and not re.search(r"\.(base_layer|lora_[AB]\.default)$", name)
    } | (backbone.merged_adapters or {})
    for name, _, down, up in _live_layers(backbone.model):
        if name in adapters:
            old_down, old_up = adapters[name]
            down, up = torch.cat([old_down.to(down), down]), torch.cat([old_up.to(up), up], dim=1)
        adapters[name] = down, up
    return adapters


def merged_state(model: nn.Module) -> dict[str, Tensor]:
    """The state dict that `model` would have with its LoRA layers merged. The model is left as it is."""
    state = dict(model.state_dict())
    for name, layer, down, up in _live_layers(model):
        for key in layer.state_dict():
            del state[f"{name}.{key}"]
        state |= {f"{name}.{key}": value for key, value in layer.base_layer.state_dict().items()}
        change = up @ down
        state[f"{name}.weight"] = state[f"{name}.weight"] + (change.T if layer.fan_in_fan_out else change)
    return state


def _live_layers(model: Any) -> Iterator[tuple[str, Any, Tensor, Tensor]]:
    for name, layer in model.named_modules():
        if hasattr(layer, "lora_A"):
            down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
            yield name, layer, down.detach(), up.detach() * layer.scaling["default"]

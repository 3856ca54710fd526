"""The model that a run starts from, and its optimiser."""

from dataclasses import replace
from typing import Any

import torch
from torch import nn

from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.encoders.lora import add_lora, named_backbones
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts import NeuralHost
from pairwise_plugins.registry import create_host, hosts
from pairwise_plugins.training.config import TrainingConfig


def build_host(config: TrainingConfig) -> NeuralHost:
    """A fresh or saved host, in training mode, with LoRA and dropout as the config asks."""
    torch.manual_seed(config.seed)
    backbone = config.backbone[0] if len(config.backbone) == 1 else config.backbone or None
    encoder_options = _given(backbone=backbone, max_length=config.max_length) | dict(config.encoder_options)
    host_options = _given(sample_pairs=config.sample_pairs) | dict(config.host_options)
    if config.init is None:
        name = config.host or "pairwise"
        encoder = create_with_defaults(
            config.encoder or "joint", encoder_options, _host_class(name).encoder_defaults
        )
        host = create_host(name, encoder=encoder, **host_options)
        assert isinstance(host, NeuralHost)
    else:
        host = _load_host(config, encoder_options, host_options)
    if config.lora_rank is not None:
        _add_lora(host, config.lora_rank, config.lora_alpha or config.lora_rank, config.light)
    if config.dropout is not None:
        _set_dropout(host, config.dropout)
    return host.train()


def build_optimizer(host: NeuralHost, config: TrainingConfig) -> torch.optim.AdamW:
    """AdamW. Each group keeps its `peak` rate, and its parameters' names for the saved state."""
    pretrained = tuple(f"{path}.model." for path, _ in named_backbones(host))
    groups: dict[tuple[float, float], list[tuple[str, nn.Parameter]]] = {}
    for name, parameter in host.named_parameters():
        if parameter.requires_grad:
            peak = (
                config.peak_rate
                if name.startswith(pretrained)
                else config.head_learning_rate or config.peak_rate
            )
            # Biases and normalisation gains are not decayed.
            decay = config.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((peak, decay), []).append((name, parameter))
    if not groups:
        raise OptionError("this model has no weights to train")
    return torch.optim.AdamW(
        [{"params": named, "peak": peak, "weight_decay": decay} for (peak, decay), named in groups.items()]
    )


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _host_class(name: str) -> type[NeuralHost]:
    factory = hosts.factory(name)
    if not (isinstance(factory, type) and issubclass(factory, NeuralHost)):
        raise OptionError(f"the host {name!r} is not a NeuralHost, so this loop cannot train it")
    return factory


def _load_host(
    config: TrainingConfig, encoder_options: dict[str, Any], host_options: dict[str, Any]
) -> NeuralHost:
    saved = open_checkpoint(config.init)
    name = saved.host["name"]
    if config.host not in (None, name):
        raise OptionError(f"--init {config.init} is a {name} model, not a {config.host} one")

    def changed(spec: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
        return {"name": spec["name"], "options": spec["options"] | options}

    encoder = saved.encoder and changed(saved.encoder, encoder_options)
    return _host_class(name).load(
        replace(saved, host=changed(saved.host, host_options), encoder=encoder), device="cpu"
    )


def _add_lora(host: NeuralHost, rank: int, alpha: float, light: bool) -> None:
    backbones = [backbone for _, backbone in named_backbones(host)]
    if not backbones:
        raise OptionError("LoRA needs an encoder that is built on a Backbone")
    if light and any(backbone.merged_adapters is None for backbone in backbones):
        raise OptionError(
            "--light cannot start from a complete checkpoint, whose backbone has changed; drop --light"
        )
    for backbone in backbones:
        add_lora(backbone, rank, alpha)


def _set_dropout(model: nn.Module, rate: float) -> None:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        # Attention layers keep their rate as a plain number.
        for name, value in list(vars(module).items()):
            if "dropout" in name and isinstance(value, float):
                setattr(module, name, rate)

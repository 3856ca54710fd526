"""The model that a run starts from, and its optimiser."""

import logging
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, cast

import torch
from torch import nn
from transformers import PreTrainedModel

from pairwise_plugins.backbones.backbone import named_backbones, pretrained_prefixes
from pairwise_plugins.backbones.int8 import FrozenLinear, round_inputs
from pairwise_plugins.backbones.lora import add_lora
from pairwise_plugins.checkpoint import open_checkpoint
from pairwise_plugins.checkpoints.format import WEIGHTS_FILE, file_sha256
from pairwise_plugins.encoders.base import create_with_defaults
from pairwise_plugins.encoders.global_wrapper import GlobalWrapper, local_outputs
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.neural import NeuralHost, has_own_weights, swap_encoder
from pairwise_plugins.hosts.saving import distinct_backbones
from pairwise_plugins.hosts.warm_start import WarmStart, load_changed, neural_host_class, warm_start
from pairwise_plugins.registry import create_encoder, create_host
from pairwise_plugins.support.options import option_names
from pairwise_plugins.support.spelling import spell
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.contexts import default_context_option, with_context_option

logger = logging.getLogger(__name__)


def build_host(config: TrainingConfig, *, wants_context: bool = False) -> NeuralHost:
    """A fresh or saved host, in training mode, with LoRA and dropout as the config asks.

    With `wants_context`, it gets a budget for contexts if it has none and can read them.
    """
    torch.manual_seed(config.seed)
    backbone = config.backbone[0] if len(config.backbone) == 1 else config.backbone or None
    encoder_options = _given(
        backbone=backbone, max_length=config.max_length, context_length=config.context_length or None
    ) | dict(config.encoder_options)
    host_options = _given(sample_pairs=config.sample_pairs) | dict(config.host_options)
    if config.init is None:
        name = config.host or "pairwise"
        kind = neural_host_class(name)
        defaults = kind.encoder_defaults_for(host_options)
        start = _start_encoder(config, defaults, encoder_options, wants_context and kind.passes_context)
        host = cast(NeuralHost, create_host(name, encoder=start.encoder, **host_options))
        host.history = start.history
    else:
        saved = open_checkpoint(config.init)
        if config.host not in (None, saved.host["name"]):
            raise OptionError(
                f"{spell('init', str(config.init))} is a {saved.host['name']} model; to put its encoder "
                f"into a new {config.host} model, use {spell('init_encoder')}"
            )
        swapping = bool(config.encoder or config.init_encoder)
        wants_context = wants_context and neural_host_class(saved.host["name"]).passes_context
        if wants_context and not swapping:
            encoder_options = with_context_option(saved.encoder, encoder_options)
        host = load_changed(
            saved, encoder_options={} if swapping else encoder_options, host_options=host_options
        )
        start = WarmStart(host.encoder, set(host.encoder.state_dict()), [])
        if swapping:
            start = _swap_encoder(host, config, encoder_options, wants_context)
    distinct_backbones(host)  # a model that cannot be saved is refused before it trains
    _check_detection(host, config)
    host.train()
    if config.freeze_encoder:
        _freeze(start)
    if config.lora_rank is not None:
        _add_lora(host, config.lora_rank, config)
    # With LoRA in every layer, all attention has a gradient, and the embeddings keep their dropout.
    if config.freeze_encoder or config.lora_layers:
        _disable_frozen_dropout(host.encoder)
    if config.dropout is not None:
        _set_dropout(host, config.dropout)
    return host


def build_optimizer(host: NeuralHost, config: TrainingConfig) -> torch.optim.AdamW:
    """AdamW. Each group keeps its `peak` rate, and its parameters' names for the saved state."""
    pretrained, head_rate = pretrained_prefixes(host), config.head_learning_rate or config.peak_rate
    groups: dict[tuple[float, float], list[tuple[str, nn.Parameter]]] = {}
    for name, parameter in host.named_parameters():
        if parameter.requires_grad:
            peak = config.peak_rate if name.startswith(pretrained) else head_rate
            # Biases and normalisation gains are not decayed.
            decay = config.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((peak, decay), []).append((name, parameter))
    if not groups:
        raise OptionError(f"this model has no weights left to train; drop {spell('freeze_encoder')}")
    return torch.optim.AdamW(
        [{"params": named, "peak": peak, "weight_decay": decay} for (peak, decay), named in groups.items()]
    )


def frozen_sources(host: NeuralHost, config: TrainingConfig) -> list[str | None]:
    """Hashes of the frozen weights' sources, which must not change, since resuming rebuilds from them."""
    if all(parameter.requires_grad for parameter in host.parameters()):
        return []
    hashes = [backbone.fingerprint for _, backbone in named_backbones(host)]
    for model in filter(None, (config.init, config.init_encoder)):
        hashes.append(file_sha256(open_checkpoint(model).folder / WEIGHTS_FILE)[:12])
    return hashes


def _check_detection(host: NeuralHost, config: TrainingConfig) -> None:
    """Refuse unrelated sentences from which this model would learn nothing."""
    if config.unrelated_share and not host.detects_unrelated:
        detection = spell("host_options", {"detect_unrelated": True})
        raise OptionError(f"{spell('unrelated_share')} needs {spell('host', 'crf')} with {detection}")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _start_encoder(
    config: TrainingConfig, defaults: Mapping[str, Any], options: dict[str, Any], wants_context: bool
) -> WarmStart:
    outputs = defaults.get("outputs", ())
    if wants_context and config.init_encoder is not None:
        options = with_context_option(open_checkpoint(config.init_encoder).encoder, options)
    elif wants_context:
        defaults = {**default_context_option({**config.encoder_defaults, **options}), **defaults}
    if config.init_encoder is not None and config.encoder is not None:
        own = {name: options[name] for name in option_names(GlobalWrapper) & options.keys()}
        inner = {name: value for name, value in options.items() if name not in own}
        local = warm_start(config.init_encoder, local_outputs(outputs), inner)
        wrapper = create_encoder(config.encoder, **{"outputs": outputs, **own, "local": local.encoder})
        return WarmStart(wrapper, {f"local.{name}" for name in local.trained}, local.history)
    if config.init_encoder is not None:
        return warm_start(config.init_encoder, outputs, options)
    encoder = create_with_defaults(
        config.encoder or "joint", options, {**defaults, **config.encoder_defaults}
    )
    pretrained = tuple(
        f"{path}." for path, part in encoder.named_modules() if isinstance(part, PreTrainedModel)
    )
    return WarmStart(encoder, {name for name in encoder.state_dict() if name.startswith(pretrained)}, [])


def _swap_encoder(
    host: NeuralHost, config: TrainingConfig, options: dict[str, Any], wants_context: bool
) -> WarmStart:
    if not has_own_weights(host):
        raise OptionError(
            f"{spell('init', str(config.init))} is only an encoder, so another would leave nothing of it; "
            "drop one"
        )
    start = _start_encoder(
        config, host.encoder_defaults_for(host.spec["options"] if host.spec else {}), options, wants_context
    )
    swap_encoder(host, start.encoder)
    logger.info(
        "the encoder is replaced; this run refits the host's weights, which were trained on the old one"
    )
    host.history = [*host.history, *start.history]
    return start


def _freeze(start: WarmStart) -> None:
    """Fix the weights that the encoder came with. Layers that are new, such as its pooling, still learn."""
    for name, parameter in start.encoder.named_parameters():
        if name in start.trained:
            parameter.requires_grad = False
    if all(parameter.requires_grad for parameter in start.encoder.parameters()):
        raise OptionError(
            f"{spell('freeze_encoder')} found no pretrained transformer in this encoder; drop it"
        )


def _disable_frozen_dropout(encoder: nn.Module) -> None:
    """Put wholly frozen layers in eval mode. Apple's MPS refuses dropout in attention with no gradient."""
    for module in encoder.modules():
        if {parameter.requires_grad for parameter in module.parameters()} == {False}:
            module.eval()


def _add_lora(host: NeuralHost, rank: int, config: TrainingConfig) -> None:
    backbones = [backbone for _, backbone in named_backbones(host)]
    if not backbones:
        raise OptionError("LoRA needs an encoder that is built on a Backbone")
    if config.light and any(backbone.merged_adapters is None for backbone in backbones):
        raise OptionError(
            f"{spell('light')} cannot start from a complete checkpoint, whose backbone has changed; drop "
            f"{spell('light')}"
        )
    rounding = torch.compile(round_inputs, dynamic=True) if config.compile else round_inputs
    for backbone in backbones:
        add_lora(backbone, rank, config.lora_alpha or rank, config.lora_layers)
        backbone.int8_weights = cache(partial(FrozenLinear, rounding=rounding)) if config.int8 else None


def _set_dropout(model: nn.Module, rate: float) -> None:
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        # Attention layers keep their rate as a plain number.
        for name, value in list(vars(module).items()):
            if "dropout" in name and isinstance(value, float):
                setattr(module, name, rate)

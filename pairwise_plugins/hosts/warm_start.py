"""Taking the trained encoder out of one model, for use in another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.checkpoint import Checkpoint, open_checkpoint
from pairwise_plugins.encoders import PairEncoder
from pairwise_plugins.errors import OptionError
from pairwise_plugins.hosts.neural import NeuralHost
from pairwise_plugins.hosts.saving import rebuilding
from pairwise_plugins.registry import create_encoder, create_host, hosts
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.spelling import spell


class WarmStart(NamedTuple):
    """`trained` names the encoder's weights that came from the saved model; any others are new."""

    encoder: PairEncoder
    trained: set[str]
    history: list[dict[str, Any]]


def neural_host_class(name: str) -> type[NeuralHost]:
    """The registered host `name`, if it is one with an encoder."""
    factory = hosts.factory(name)
    if not (isinstance(factory, type) and issubclass(factory, NeuralHost)):
        raise OptionError(
            f"the host {name!r} is not a NeuralHost, so it has no encoder to train or reuse; "
            f"such a model is fitted afresh, with {spell('host', name)} and every corpus in {spell('train')}"
        )
    return factory


def load_changed(
    saved: Checkpoint, *, encoder_options: Mapping[str, Any], host_options: Mapping[str, Any]
) -> NeuralHost:
    """Load a host onto the CPU with some options replaced. The saved weights must fit, but for new heads."""

    def changed(spec: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        return {"name": spec["name"], "options": {**spec["options"], **options}}

    depth = saved.encoder["options"].get("backbone_layers") if saved.encoder else None
    if encoder_options.get("backbone_layers", depth) != depth:
        raise OptionError(f"backbone_layers cannot change: the heads in {saved.folder} read its last layer")
    encoder = changed(saved.encoder, encoder_options) if saved.encoder else None
    kind = neural_host_class(saved.host["name"])
    added = {name: value for name, value in host_options.items() if name in kind.head_options and value}
    kept = {name: value for name, value in host_options.items() if name not in added}
    altered = replace(saved, host=changed(saved.host, kept), encoder=encoder)
    host = kind.load(altered, device="cpu")
    if not added:
        return host
    options = {**altered.host["options"], **added}
    grown = cast(NeuralHost, create_host(saved.host["name"], encoder=host.encoder, **options))
    grown.load_state_dict(host.state_dict(), strict=False)
    grown.history = host.history
    return grown.eval()


def warm_start(model: StrPath | None, outputs: Sequence[str], options: Mapping[str, Any]) -> WarmStart:
    """The encoder of a saved model, with the options it was trained with, rebuilt to give `outputs`."""
    saved = open_checkpoint(model)
    # Like the outputs, a pair head is layers that the saved model may lack.
    head = {name: value for name, value in options.items() if name == "pair_head"}
    others = {name: value for name, value in options.items() if name not in head}
    host = load_changed(saved, encoder_options=others, host_options={})
    old = host.encoder
    weights = old.state_dict()
    if set(outputs) == set(old.outputs) and not head:
        return WarmStart(old, set(weights), host.history)
    spec = old.saved_spec()
    with rebuilding(saved):
        new = create_encoder(spec["name"], **{**spec["options"], **head, "outputs": outputs})
    trained = set(weights) & set(new.state_dict())
    new.load_state_dict({name: weights[name] for name in trained}, strict=False)
    for (_, source), (_, target) in zip(named_backbones(old), named_backbones(new), strict=True):
        target.merged_adapters = source.merged_adapters
    return WarmStart(new, trained, host.history)


def load_encoder(model: StrPath | None = None, *, outputs: Sequence[str] = ()) -> PairEncoder:
    """The trained encoder of any saved model, on the CPU and in evaluation mode.

    Args:
        model: A model's folder, hub id or name; the default model if None.
        outputs: The vectors to build. The layers for those that it was trained without are untrained.
    """
    return warm_start(model, outputs, {}).encoder.eval()

"""A neural host to a checkpoint, and back."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, cast

from torch import nn

from pairwise_plugins.backbones.backbone import named_backbones
from pairwise_plugins.backbones.devices import choose_device, choose_dtype, device_lock, speed_up_inference
from pairwise_plugins.backbones.loading import Redirects, redirected
from pairwise_plugins.checkpoint import Checkpoint, writing_checkpoint
from pairwise_plugins.checkpoints.format import CONFIG_FILE, WEIGHTS_FILE, backbone_folder
from pairwise_plugins.encoders import Backbone
from pairwise_plugins.errors import CheckpointError, OptionError
from pairwise_plugins.hosts.weights import load_weights, save_weights, saved_kinds
from pairwise_plugins.registry import create_encoder, create_host

if TYPE_CHECKING:
    from pairwise_plugins.hosts.neural import NeuralHost


def save_host(host: "NeuralHost", folder: Path, light: bool) -> None:
    """Write the config, the weights and, unless `light`, each backbone's config and tokenizer."""
    if host.spec is None:
        raise CheckpointError(f"this {type(host).__name__} has no name to be saved under; use create_host")
    options = {key: value for key, value in host.spec["options"].items() if key != "encoder"}
    backbones = distinct_backbones(host)
    checkpoint = Checkpoint(
        folder,
        host={"name": host.spec["name"], "options": options},
        encoder=host.encoder.saved_spec(),
        backbones=[_backbone_entry(backbone, light) for backbone in backbones],
        light=light,
        history=host.history,
    )
    with writing_checkpoint(checkpoint) as staging:
        save_weights(host, staging / WEIGHTS_FILE, light=light)
        for index, backbone in enumerate([] if light else backbones):
            backbone.save_skeleton(backbone_folder(staging, index))


def load_neural_host(
    checkpoint: Checkpoint, device: str | None, dtype: str | None, local_files_only: bool
) -> "NeuralHost":
    """Build the host that the config names, and fill in its weights."""
    target, precision = choose_device(device), choose_dtype(dtype)
    if checkpoint.encoder is None:
        raise CheckpointError(f"{checkpoint.folder / CONFIG_FILE} is damaged: it names no encoder")
    with rebuilding(checkpoint, local_files_only):
        encoder = create_encoder(checkpoint.encoder["name"], **checkpoint.encoder["options"])
        host = cast(
            "NeuralHost", create_host(checkpoint.host["name"], encoder=encoder, **checkpoint.host["options"])
        )
    _check_fingerprints(host, checkpoint)
    load_weights(host, checkpoint.folder / WEIGHTS_FILE, light=checkpoint.light)
    host.history = list(checkpoint.history)
    if dtype is None:
        speed_up_inference(host, target)
    with device_lock(target):
        return host.to(target, precision).eval()


@contextmanager
def rebuilding(checkpoint: Checkpoint, local_files_only: bool = False) -> Iterator[None]:
    """In the block, backbones come from where `checkpoint` says, and a bad option is blamed on its config."""
    sources = {backbone["name"]: backbone["source"] for backbone in checkpoint.backbones}
    skeletons = {name: backbone_folder(checkpoint.folder, index) for index, name in enumerate(sources)}
    kinds = saved_kinds(checkpoint.folder / WEIGHTS_FILE)
    try:
        with redirected(Redirects(sources, {} if checkpoint.light else skeletons, local_files_only, kinds)):
            yield
    except OptionError as error:
        raise CheckpointError(f"{checkpoint.folder / CONFIG_FILE}: {error}") from error


def distinct_backbones(host: nn.Module) -> list[Backbone]:
    """One backbone for each name, since a checkpoint keeps one config and tokenizer a name."""
    by_name: dict[str, Backbone] = {}
    for _, backbone in named_backbones(host):
        if not by_name.setdefault(backbone.name, backbone).has_skeleton_of(backbone):
            raise CheckpointError(
                f"two different backbones are both called {backbone.name}, so this model cannot be saved; "
                "give them the same backbone_layers, or build them from folders of different names"
            )
    return list(by_name.values())


def _backbone_entry(backbone: Backbone, light: bool) -> dict[str, str]:
    entry = {"name": backbone.name, "source": backbone.source}
    folder = Path(backbone.source).expanduser()
    if light and folder.is_dir() and backbone.fingerprint:
        # A folder has no commit to pin, and must be found from any working directory.
        entry |= {"source": str(folder.resolve()), "fingerprint": backbone.fingerprint}
    return entry


def _check_fingerprints(host: nn.Module, checkpoint: Checkpoint) -> None:
    expected = {entry["name"]: entry.get("fingerprint") for entry in checkpoint.backbones}
    for _, backbone in named_backbones(host):
        if expected.get(backbone.name) not in (None, backbone.fingerprint):
            raise CheckpointError(
                f"the weights in {backbone.source} have changed since {checkpoint.folder} was trained on "
                "them; put the old ones back"
            )

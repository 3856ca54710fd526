"""From a checkpoint to something that scores paragraphs."""

from pathlib import Path
from typing import Any, cast

from pairwise_plugins.checkpoints.format import Checkpoint
from pairwise_plugins.errors import OptionError
from pairwise_plugins.host import Host, Scorer
from pairwise_plugins.registry import hosts
from pairwise_plugins.runtime.format import OnnxSettings


def load_host(checkpoint: Checkpoint, device: str | None, dtype: str | None, local_files_only: bool) -> Host:
    """The host that the checkpoint names, as its own class loads it."""
    kind = cast(type[Host], hosts.factory(checkpoint.host["name"]))
    return kind.load(checkpoint, device=device, dtype=dtype, local_files_only=local_files_only)


def onnx_scorer(
    checkpoint: Checkpoint, folder: Path, settings: OnnxSettings, local_files_only: bool
) -> Scorer:
    """Scores with the graph in `folder`. Heads that have no NumPy form run in torch, on its vectors."""
    from pairwise_plugins.runtime.encoder import OnnxEncoder
    from pairwise_plugins.runtime.scorer import OnnxScorer

    encoder = OnnxEncoder(folder, settings)
    if "sentences" not in settings.features:
        return OnnxScorer(encoder)
    host: Any = load_host(checkpoint, "cpu", "float32", local_files_only)
    host.encoder.exported = encoder
    return cast(Scorer, host)


def check_convertible(checkpoint: Checkpoint) -> None:
    """Refuse a model that can have no ONNX form."""
    name = checkpoint.encoder and checkpoint.encoder["name"]
    if name != "joint":
        has = f"the encoder {name!r}" if name else "no encoder"
        raise OptionError(f"only a model with the joint encoder has an ONNX form, and this one has {has}")

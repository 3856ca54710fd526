"""Loading a catalogue model with the options that the server was started with."""

from collections.abc import Mapping
from typing import Any

from pairwise_plugins.checkpoints.catalog import PretrainedModel
from pairwise_plugins.onnx_backend.first_use import (
    FirstUse,
    OnProgress,
    Progress,
    download_backbone,
    first_use,
)
from pairwise_plugins.orderer import Orderer


class Loader:
    """`options` are keywords of `Orderer.from_pretrained`."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._options = options

    def first_use(self, model: PretrainedModel) -> FirstUse:
        """What `load` would have to do first."""
        given = {name: self._options.get(name) for name in ("backend", "device", "dtype")}
        return first_use(model, **{name: str(value) for name, value in given.items() if value is not None})

    def load(self, model: PretrainedModel, on_progress: OnProgress) -> Orderer:
        """The model, downloaded and converted if need be."""
        needs = self.first_use(model)
        if needs.download_megabytes:
            download_backbone(
                model, on_progress, local_files_only=bool(self._options.get("local_files_only"))
            )
        on_progress(Progress("converting" if needs.conversion else "loading"))
        return Orderer.from_pretrained(model.name, **self._options)

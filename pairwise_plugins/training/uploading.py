"""Pushing a run's model to the hub: what is checked before it trains, and the upload afterwards."""

import json
from typing import TYPE_CHECKING, Any

from pairwise_plugins.checkpoints.format import CONFIG_FILE
from pairwise_plugins.checkpoints.upload import prepare_upload, push_to_hub
from pairwise_plugins.errors import CheckpointError, TrainingError
from pairwise_plugins.support.files import staging_folder
from pairwise_plugins.training.config import TrainingConfig

if TYPE_CHECKING:
    from pairwise_plugins.hosts.neural import NeuralHost


def check_neural_upload(config: TrainingConfig, host: "NeuralHost") -> None:
    """Refuse a run whose model could not be pushed. Saving it untrained shows what it will depend on."""
    if config.push_to_hub is not None:
        with staging_folder(config.folder) as folder:
            host.save(folder, light=config.light)
            _prepare(config, json.loads((folder / CONFIG_FILE).read_text(encoding="utf-8")))


def check_fitting_upload(config: TrainingConfig) -> None:
    """The same for a host that has nothing to save until it is fitted."""
    if config.push_to_hub is not None:
        options = json.loads(json.dumps(config.host_options, default=str))
        host = {"name": config.host, "options": options}
        _prepare(config, {"host": host, "encoder": None, "backbones": [], "light": False, "history": []})


def _prepare(config: TrainingConfig, saved: dict[str, Any]) -> None:
    assert config.push_to_hub is not None
    prepare_upload(saved, config.push_to_hub, private=config.hub_private, license=config.license)


def upload(config: TrainingConfig) -> str | None:
    """Push the run's model if that was asked for, and give its address."""
    if config.push_to_hub is None:
        return None
    try:
        return push_to_hub(
            config.folder, config.push_to_hub, private=config.hub_private, license=config.license
        )
    except CheckpointError as error:
        raise TrainingError(f"{config.folder} holds the trained model, but {error}") from error

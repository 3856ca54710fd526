"""What a host's author needs to write `save` and `load`."""

from pairwise_plugins.checkpoints.format import CONFIG_FILE, WEIGHTS_FILE, Checkpoint
from pairwise_plugins.checkpoints.locate import open_checkpoint
from pairwise_plugins.checkpoints.writing import writing_checkpoint

__all__ = ["CONFIG_FILE", "WEIGHTS_FILE", "Checkpoint", "open_checkpoint", "writing_checkpoint"]

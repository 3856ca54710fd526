"""Training. Importing this package does not import torch; calling `train` does."""

from pairwise_plugins.checkpoints.upload import push_to_hub
from pairwise_plugins.training.config import TrainingConfig
from pairwise_plugins.training.run import TrainingResult, train

__all__ = ["TrainingConfig", "TrainingResult", "push_to_hub", "train"]

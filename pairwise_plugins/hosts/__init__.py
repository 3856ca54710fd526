"""What a neural host's author builds on."""

from pairwise_plugins.data.batches import TrainingExample
from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss
from pairwise_plugins.hosts.warm_start import load_encoder

__all__ = ["NeuralHost", "TrainingExample", "TrainingLoss", "load_encoder"]

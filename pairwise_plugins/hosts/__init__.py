"""What a neural host's author builds on."""

from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss
from pairwise_plugins.hosts.warm_start import load_encoder

__all__ = ["NeuralHost", "TrainingLoss", "load_encoder"]

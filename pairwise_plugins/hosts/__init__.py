"""What a neural host's author builds on."""

from pairwise_plugins.hosts.neural import NeuralHost, TrainingLoss

__all__ = ["NeuralHost", "TrainingLoss"]

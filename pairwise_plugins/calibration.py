"""The type of `Orderer.calibration`."""

from pairwise_plugins.checkpoints.calibration import Calibration

__all__ = ["Calibration"]

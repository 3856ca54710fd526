"""Scores in, order out. NumPy only."""

from pairwise_plugins.decoders.base import Decoder

__all__ = ["Decoder"]

"""What an encoder's author builds on. Users get encoders by name, from `create_encoder`."""

from pairwise_plugins.encoders.backbone import Backbone
from pairwise_plugins.encoders.base import PairEncoder, PairEncoding
from pairwise_plugins.encoders.local import LocalPair
from pairwise_plugins.encoders.tokens import TokenBatch

__all__ = ["Backbone", "LocalPair", "PairEncoder", "PairEncoding", "TokenBatch"]

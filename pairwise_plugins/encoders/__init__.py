"""What an encoder's author builds on. Users get encoders by name, from `create_encoder`."""

from pairwise_plugins.backbones.backbone import Backbone
from pairwise_plugins.backbones.token_batch import TokenBatch
from pairwise_plugins.encoders.base import PairEncoder, PairEncoding
from pairwise_plugins.encoders.local import LocalPair

__all__ = ["Backbone", "LocalPair", "PairEncoder", "PairEncoding", "TokenBatch"]

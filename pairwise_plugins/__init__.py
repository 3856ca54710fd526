"""Put sentences in order. Importing this package does not import torch."""

from pairwise_plugins.errors import PairwiseError
from pairwise_plugins.orderer import Orderer, Ordering
from pairwise_plugins.registry import (
    create_decoder,
    create_encoder,
    create_host,
    list_decoders,
    list_encoders,
    list_hosts,
    register_decoder,
    register_encoder,
    register_host,
)
from pairwise_plugins.version import __version__

__all__ = [
    "Orderer",
    "Ordering",
    "PairwiseError",
    "__version__",
    "create_decoder",
    "create_encoder",
    "create_host",
    "list_decoders",
    "list_encoders",
    "list_hosts",
    "register_decoder",
    "register_encoder",
    "register_host",
]

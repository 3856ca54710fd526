"""For plugin authors' tests: the encoder and host contracts, and tiny offline backbones. Needs pytest."""

import pytest

pytest.register_assert_rewrite(
    "pairwise_plugins.testing.encoder_contract", "pairwise_plugins.testing.host_contract"
)

from pairwise_plugins.backbones.tiny import tiny_backbone  # noqa: E402
from pairwise_plugins.testing.encoder_contract import EncoderContract  # noqa: E402
from pairwise_plugins.testing.host_contract import HostContract  # noqa: E402

__all__ = ["EncoderContract", "HostContract", "tiny_backbone"]

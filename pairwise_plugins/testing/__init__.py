"""For plugin authors' tests: the encoder contract, and tiny backbones that need no network. Needs pytest."""

import pytest

pytest.register_assert_rewrite("pairwise_plugins.testing.contract")

from pairwise_plugins.backbones.tiny import tiny_backbone  # noqa: E402
from pairwise_plugins.testing.contract import EncoderContract  # noqa: E402

__all__ = ["EncoderContract", "tiny_backbone"]

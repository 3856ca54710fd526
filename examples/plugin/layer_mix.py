"""A third-party encoder: it reads a learned mix of all the backbone's layers, not only the last."""

from typing import Any

import torch
from torch import Tensor, nn

from pairwise_plugins import register_encoder
from pairwise_plugins.encoders import LocalPair, TokenBatch


@register_encoder("layer-mix")
class LayerMix(LocalPair):
    def __init__(self, backbone: str = "albert/albert-base-v2", sharpness: float = 1.0, **options: Any):
        super().__init__(backbone, **options)
        layers = self.backbone.model.config.num_hidden_layers
        self.mix = nn.Parameter(sharpness * torch.arange(layers, dtype=torch.float32))

    def token_states(self, tokens: TokenBatch) -> Tensor:
        """P pairs of L tokens -> [P,L,H]. Logits, pair vectors and sentence vectors follow from these."""
        output = self.backbone.model(**self.backbone.model_inputs(tokens), output_hidden_states=True)
        layers = torch.stack(output.hidden_states[1:], dim=-1)
        return layers @ self.mix.softmax(0)

"""An LSTM that can train in mixed precision on any CPU."""

import torch
from torch import Tensor, nn


def lstm_states(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    """The state after each step [B,L,H], for `inputs` [B,L,D]."""
    # Autocast would ask oneDNN for a bfloat16 LSTM, which it lacks on a CPU without AVX-512.
    with torch.autocast("cpu", enabled=False):
        states: Tensor = lstm(inputs.to(next(lstm.parameters()).dtype))[0]
    return states

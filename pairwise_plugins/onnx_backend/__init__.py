"""Running a model in ONNX Runtime. `convert`, `torch_heads` and `spans` import torch, and load on demand."""

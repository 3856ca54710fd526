"""Running a model in ONNX Runtime. Only `convert` and `torch_heads` import torch, and they load on demand."""

"""Running exported models through ONNX Runtime. Nothing here imports torch."""

"""Converting a torch model to its ONNX form."""

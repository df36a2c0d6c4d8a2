"""Feature vectors, ONNX inference and error bounds."""

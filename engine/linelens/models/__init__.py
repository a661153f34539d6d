"""Model bundles, the registry of their versions, and ONNX sessions."""

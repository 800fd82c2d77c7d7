"""ONNX models and their cards."""

"""The parts that ONNX graphs of electron classifiers are built from."""

"""Reads TMVA's weight files, and rebuilds their classifiers as ONNX graphs."""

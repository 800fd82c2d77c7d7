# Builds the C++ example. `make onnxruntime` in the repository's root installs the library.
HERE := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
ONNXRUNTIME ?= $(HERE)../../.onnx-env

estimate: $(HERE)estimate.cxx $(HERE)card.h
	$(CXX) -std=c++17 -Wall $(CXXFLAGS) $< -o $@ -I$(ONNXRUNTIME)/include/onnxruntime/core/session \
		-L$(ONNXRUNTIME)/lib -Wl,-rpath,$(ONNXRUNTIME)/lib -lonnxruntime

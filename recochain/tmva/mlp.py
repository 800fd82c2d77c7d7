"""TMVA's multilayer perceptron, in float64 like TMVA's own."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from recochain.models.builder import Value
from recochain.tmva.document import children, damaged, last, numbers, unsupported
from recochain.tmva.method import Method


def _sigmoid(x: Value) -> Value:
    return 1 / (1 + (-x).op("Exp"))


_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "linear": lambda x: x,
    "sigmoid": _sigmoid,
    "tanh": lambda x: 2 * _sigmoid(2 * x) - 1,
    "relu": lambda x: x.op("Max", 0),
    "radial": lambda x: (x * x * -0.5).op("Exp"),
}
# What a neuron does to each weighted input before adding. It can be done to the two factors apart.
_TERMS: dict[str, Callable[[Any], Any]] = {
    "sum": lambda x: x,
    "sqsum": lambda x: x * x,
    "abssum": abs,
}


def read_mlp(weights: Element, options: dict[str, str], n_variables: int) -> Method:
    def chosen(option: str, default: str, known: dict[str, Any]) -> Any:
        name = options.get(option, default)
        if name.lower() not in known:
            raise unsupported(f"{option}={name}")
        return known[name.lower()]

    activation = chosen("NeuronType", "sigmoid", _ACTIVATIONS)
    term = chosen("NeuronInputType", "sum", _TERMS)
    output = chosen("EstimatorType", "MSE", {"ce": _sigmoid, "mse": _ACTIVATIONS["linear"]})
    matrices = [term(matrix) for matrix in _matrices(last(weights, "Layout"), n_variables)]

    def score(features: Value) -> Value:
        x = features.astype(np.float64)
        for matrix in matrices:
            x = matrix[:, :-1] @ term(x) + matrix[:, -1:]
            x = output(x) if matrix is matrices[-1] else activation(x)
        return x.reshape(-1).astype(np.float32)

    return Method(score, (0, 1) if output is _sigmoid else None)


def _matrices(layout: Element, n_variables: int) -> list[np.ndarray]:
    """A row for each neuron, with its bias last. The file lists a neuron's outgoing weights."""
    layers = [children(each, "Neuron", "NNeurons") for each in children(layout, "Layer", "NLayers")]
    if len(layers[0]) != n_variables + 1 or len(layers[-1]) != 1 or min(map(len, layers[:-1])) < 2:
        raise damaged(f"its layers do not lead from {n_variables} variables to one output")
    return [
        np.transpose([numbers(n, len(after) - (after is not layers[-1])) for n in before])
        for before, after in pairwise(layers)
    ]

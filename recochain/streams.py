"""Random draws inside numba kernels.

A stream starts from an event's key. Each draw returns the stream's new state and the number:
`state, u = uniform(state)`.
"""

import math

import numpy as np

from recochain import random
from recochain.jit import helper

_scramble = helper(random.scramble)
_to_uniform = helper(random.to_uniform)

# Marsaglia and Tsang's ziggurat: 256 layers of equal area under exp(-x^2 / 2).
_TAIL = 3.6541528853610088
_LAYER_AREA = 0.004928673233974658


def _layer_widths() -> np.ndarray:
    widths = [_LAYER_AREA / math.exp(-(_TAIL**2) / 2), _TAIL]
    for _ in range(254):
        height = _LAYER_AREA / widths[-1] + math.exp(-(widths[-1] ** 2) / 2)
        widths.append(math.sqrt(-2 * math.log(height)))
    return np.array([*widths, 0.0])


_WIDTH = _layer_widths()
_HEIGHT = np.exp(-(_WIDTH**2) / 2)


@helper
def uniform(state: np.uint64) -> tuple[np.uint64, float]:
    state = state + random.STEP
    return state, _to_uniform(_scramble(state))


@helper(inline="always")
def normal(state: np.uint64) -> tuple[np.uint64, float]:
    state, layer, x = _ziggurat_point(state)
    if abs(x) < _WIDTH[layer + 1]:
        return state, x
    return _normal_from_edge(state, layer, x)


@helper
def _ziggurat_point(state: np.uint64) -> tuple[np.uint64, int, float]:
    state = state + random.STEP
    bits = _scramble(state)
    layer = int(bits & np.uint64(255))
    return state, layer, (2 * _to_uniform(bits) - 1) * _WIDTH[layer]


@helper
def _normal_from_edge(state: np.uint64, layer: int, x: float) -> tuple[np.uint64, float]:
    while abs(x) >= _WIDTH[layer + 1]:
        state, u = uniform(state)
        if layer == 0:
            state, v = uniform(state)
            excess = -math.log(u) / _TAIL
            if -2 * math.log(v) > excess * excess:
                return state, math.copysign(_TAIL + excess, x)
        elif _HEIGHT[layer] + u * (_HEIGHT[layer + 1] - _HEIGHT[layer]) < math.exp(-x * x / 2):
            break
        else:
            state, layer, x = _ziggurat_point(state)
    return state, x


@helper
def poisson(state: np.uint64, mean: float) -> tuple[np.uint64, int]:
    """Counts exponential gaps, so it is exact for any mean and its time grows with the mean."""
    count = -1
    while mean >= 0:
        state, u = uniform(state)
        mean += math.log(u)
        count += 1
    return state, count

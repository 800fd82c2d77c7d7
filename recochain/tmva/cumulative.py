"""The Gauss and Uniform transforms, which go through each variable's cumulative distribution."""

from collections.abc import Callable
from xml.etree.ElementTree import Element

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, cheb2poly
from scipy.special import ndtri

from recochain.models.builder import Value
from recochain.tmva.document import children, damaged, last, number, numbers, text, unsupported

# TMVA's own constants.
_GRID = 10_000
_TINY = 1e-12
_UNIFORM_TAIL = 1e-9
_GAUSS_TAIL = (1 - 0.99999999) / 2
_ROOT_OF_TWO = 1.414213562
_STRAIGHT_LINES = 1
# Good to 1e-13, far below the float32 that follows.
_DEGREE = 16


def read_cumulative(element: Element, size: int) -> Callable[[Value], Value]:
    variables = children(element, "Variable")
    if len(variables) != size:
        raise damaged(f"Gauss has {len(variables)} distributions for {size} variables")
    grids = [_grid(last(variable, "*/PDF")) for variable in variables]
    low, width, table = (np.vstack(part) for part in zip(*grids, strict=True))
    is_flat = text(element, "FlatOrGauss") == "Flat"

    def transform(x: Value) -> Value:
        graph = x.graph
        position = (x.astype(np.float64) - low) / width - 0.5
        # Limited again as integers, because NaN may become any integer.
        left = position.clip(0, _GRID - 2).astype(np.int32)
        left = left.clip(graph.constant(0, np.int32), graph.constant(_GRID - 2, np.int32))
        grid = graph.constant(table)
        below, above = (
            grid.op("GatherElements", index, axis=1).astype(np.float64)
            for index in (left, left + graph.constant(1, np.int32))
        )
        share = below + (position - left.astype(np.float64)) * (above - below)
        flat = share.clip(_UNIFORM_TAIL, 1 - _UNIFORM_TAIL)
        return (flat if is_flat else _normal_quantile(flat)).astype(np.float32)

    return transform


def _grid(pdf: Element) -> tuple[float, float, np.ndarray]:
    """The start, the step and the values of the fine histogram that TMVA interpolates in."""
    if number(pdf, "InterpolMethod") != _STRAIGHT_LINES or number(pdf, "MaxNSmooth") > 0:
        raise unsupported("a smoothed distribution in the transform Gauss")
    histogram = last(pdf, "Histogram")
    contents = numbers(histogram, number(histogram, "NBins")).astype(np.float32).astype(np.float64)
    if number(histogram, "HasEquidistantBins"):
        edges = np.linspace(number(histogram, "XMin"), number(histogram, "XMax"), len(contents) + 1)
    else:
        edges = numbers(last(pdf, "HistogramBinning"), len(contents) + 1)
    centres = edges[:-1] + np.diff(edges) / 2
    if len(centres) < 2 or (np.diff(centres) < 0).any() or edges[-1] <= edges[0]:
        raise damaged("the bins of a distribution in Gauss do not rise")
    width = (edges[-1] - edges[0]) / _GRID
    x = edges[0] + (np.arange(_GRID) + 0.5) * width
    left = _bins(centres, x)
    with np.errstate(all="ignore"):
        slopes = np.diff(contents) / np.diff(centres)
    line = contents[left] + (x - centres[left]) * slopes[left]
    if not np.isfinite(line).all():
        raise damaged("a distribution in Gauss ends in bins of no width")
    values = np.where(line > _TINY, line, contents[_bins(edges, x)])
    return edges[0], width, np.maximum(values, _TINY)


def _bins(edges: np.ndarray, x: np.ndarray) -> np.ndarray:
    return np.clip(np.searchsorted(edges, x, "right") - 1, 0, len(edges) - 2)


def _normal_quantile(share: Value) -> Value:
    """ONNX has no inverse error function. In the logarithm of the tail's logarithm it is nearly
    a polynomial."""
    fit = Chebyshev.interpolate(
        lambda t: -ndtri(np.exp(-np.exp(t))), _DEGREE, np.log(-np.log([0.5, _GAUSS_TAIL]))
    )
    offset, scale = fit.mapparms()
    tail = share.op("Min", 1 - share).op("Max", _GAUSS_TAIL)
    t = (-tail.op("Log")).op("Log") * scale + offset
    *lower, result = cheb2poly(fit.coef).astype(float) * (_ROOT_OF_TWO / np.sqrt(2))
    for coefficient in reversed(lower):
        result = t * result + coefficient
    return (share - 0.5).op("Sign") * result

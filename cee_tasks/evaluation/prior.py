"""Weights that turn a sample's b distribution into a stated prior."""

import math
from typing import Literal

import numpy as np

Prior = Literal["bdb", "flat"]
_EVENTS_PER_BIN = 100
_MOST_BINS = 60
_THINNEST = 0.05
_TAIL_FM = 2.0


def prior_weights(b: np.ndarray, prior: Prior) -> np.ndarray:
    """Weights with a mean of 1, for a prior over the range that the sample covers."""
    b = b.astype(float)
    if not np.ptp(b):
        return np.ones(len(b))
    edges = _bin_edges(b)
    bins = np.searchsorted(edges[1:-1], b)
    density = np.bincount(bins, minlength=len(edges) - 1) / np.diff(edges)
    covered = np.minimum(density / _least_density(density, edges), 1)
    share = np.diff(edges**2 if prior == "bdb" else edges) * covered
    # The floor keeps events at b = 0, where a grid puts many, from having no weight at all.
    shape = np.maximum(b, 1e-3) if prior == "bdb" else np.ones(len(b))
    weights = shape * share[bins] / np.bincount(bins, shape)[bins]
    return weights / weights.mean()


def _bin_edges(b: np.ndarray) -> np.ndarray:
    values = np.unique(b)
    even = np.linspace(b.min(), b.max(), np.clip(len(b) // _EVENTS_PER_BIN, 2, _MOST_BINS) + 1)
    above = np.searchsorted(values, even[1:-1])
    lower, upper = values[above - 1], values[above]
    # Midway between values, or a grid of b would beat against the bins.
    inner = np.where(upper - lower < even[1] - even[0], (lower + upper) / 2, even[1:-1])
    return np.unique(np.r_[b.min(), inner, b.max()])


def _least_density(density: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Where the sample is thinner than this, the prior thins with it. Otherwise a few stray events
    would take over the weights, as would the tail where nuclei begin to miss each other."""
    least = np.full(len(density), _THINNEST * np.average(density, weights=np.diff(edges)))
    window = math.ceil(_TAIL_FM / np.diff(edges).mean())
    for index in range(len(density) - 1, 0, -1):
        half_of_before = density[max(index - window, 0) : index].max() / 2
        if density[index] >= max(half_of_before, least[index]):
            break
        least[index:] = np.maximum(least[index:], half_of_before)
    return least


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

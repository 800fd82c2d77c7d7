"""Weights that turn a sample's b distribution into a stated prior."""

from typing import Literal

import numpy as np

Prior = Literal["bdb", "flat"]
_EVENTS_PER_BIN = 100
_MOST_BINS = 60


def prior_weights(b: np.ndarray, prior: Prior) -> np.ndarray:
    """Weights with a mean of 1, for a prior over the range that the sample covers."""
    b = b.astype(float)
    values = np.unique(b)
    if len(values) == 1:
        return np.ones(len(b))
    # Edges lie midway between values, or a grid of b would beat against the bins.
    midways = (values[1:] + values[:-1]) / 2
    even = np.linspace(b.min(), b.max(), np.clip(len(b) // _EVENTS_PER_BIN, 2, _MOST_BINS) + 1)
    inner = np.unique(midways[np.searchsorted(values, even[1:-1]) - 1])
    edges, bins = np.r_[b.min(), inner, b.max()], np.searchsorted(inner, b)
    # The floor keeps events at b = 0, where a grid puts many, from having no weight at all.
    shape = np.maximum(b, 1e-3) if prior == "bdb" else np.ones(len(b))
    share = np.diff(edges**2 if prior == "bdb" else edges)
    weights = shape * share[bins] / np.bincount(bins, shape)[bins]
    return weights / weights.mean()


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

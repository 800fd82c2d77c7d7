"""Weights that turn the training sample's b distribution into a stated prior."""

import numpy as np

_EVENTS_PER_BIN = 100
_MOST_BINS = 60


def prior_weights(b: np.ndarray, prior: str) -> np.ndarray:
    """Weights with a mean of 1, for a prior over the range that the sample covers."""
    edges = np.linspace(b.min(), b.max(), np.clip(len(b) // _EVENTS_PER_BIN, 2, _MOST_BINS) + 1)
    bins = np.searchsorted(edges[1:-1], b, "right")
    # The floor keeps events at b = 0, where a grid puts many, from having no weight at all.
    shape = np.maximum(b, 1e-3) if prior == "bdb" else np.ones(len(b))
    share = np.diff(edges**2 if prior == "bdb" else edges)
    weights = shape * share[bins] / np.bincount(bins, shape)[bins]
    return weights / weights.mean()


def weighted_quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))

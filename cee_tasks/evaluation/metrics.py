"""Figures of merit for estimates of b, with weights and statistical errors."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from cee_tasks.evaluation.prior import weighted_quantile

QUANTILES = (0.16, 0.5, 0.84)
CLASS_EDGES = np.arange(0, 101, 10)
# The paper's figures 7 and 8.
BIN_FM = 0.5


@dataclass(frozen=True)
class Outcome:
    """The truth and the estimates of the events that a model answered."""

    answered: np.ndarray
    true: np.ndarray
    weights: np.ndarray
    b: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, true: np.ndarray, weights: np.ndarray, found: Mapping[str, np.ndarray]) -> Self:
        """Events without weight are left out."""
        columns = true, weights, found["b"], found["b_low"], found["b_high"]
        answered = np.isfinite(found["b"]) & (weights > 0)
        return cls(answered, *(values[answered].astype(float) for values in columns))

    @property
    def miss(self) -> np.ndarray:
        return self.b - self.true

    @property
    def covered(self) -> np.ndarray:
        return (self.low <= self.true) & (self.true <= self.high)


def mean_and_error(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    if not weights.sum() > 0:
        return np.nan, np.nan
    share = weights / weights.sum()
    mean = float(share @ values)
    return mean, float(np.linalg.norm(share * (values - mean))) if len(values) > 1 else np.nan


def summary(outcome: Outcome) -> dict[str, float]:
    weights, miss = outcome.weights, outcome.miss
    found: dict[str, float] = {"events": len(miss)}
    quantities = {"mae": abs(miss), "mse": miss**2, "bias": miss, "coverage": outcome.covered}
    for name, values in quantities.items():
        found[name], found[f"{name}_error"] = mean_and_error(values, weights)
    found["r2"] = found["r2_error"] = found["mae_of_constant"] = np.nan
    if len(miss) and np.ptp(outcome.true) > 0:
        squares = (outcome.true - np.average(outcome.true, weights=weights)) ** 2
        variance = np.average(squares, weights=weights)
        ratio = found["mse"] / variance
        found["r2"] = float(1 - ratio)
        found["r2_error"] = mean_and_error((miss**2 - ratio * squares) / variance, weights)[1]
        median = weighted_quantile(outcome.true, weights, 0.5)
        found["mae_of_constant"] = mean_and_error(abs(outcome.true - median), weights)[0]
    return found


def profile(
    x: np.ndarray, values: np.ndarray, weights: np.ndarray, width: float = BIN_FM
) -> dict[str, list[float]]:
    """The mean in each bin of x that has events enough for an error."""
    bins = np.floor(x / width + 1e-4)  # float32 may hold a grid's 0.5 as a little less
    filled = [(index, bins == index) for index in np.unique(bins)]
    rows = [
        ((index + 0.5) * width, *mean_and_error(values[inside], weights[inside]))
        for index, inside in filled
        if inside.sum() >= 5
    ]
    return dict(zip(("b", "mean", "error"), np.reshape(rows, (-1, 3)).T.tolist(), strict=True))


def classes(outcome: Outcome, edges_fm: np.ndarray) -> list[dict[str, Any]]:
    """The true b of the events in each class. `edges_fm` holds b at the `CLASS_EDGES`.

    `share` is in percent. Purity is the part of a class's events whose true b belongs to it.
    """
    given, true = (np.searchsorted(edges_fm[1:-1], b) for b in (outcome.b, outcome.true))
    bins = np.arange(0, outcome.true.max(initial=0) + 2 * BIN_FM, BIN_FM) - 1e-4
    found = []
    for index, (low, high) in enumerate(pairwise(CLASS_EDGES.tolist())):
        inside = given == index
        b, weights = outcome.true[inside], outcome.weights[inside]
        mean = mean_and_error(b, weights)[0]
        counts = np.histogram(b, bins, weights=weights)[0]
        found.append(
            {
                "percentiles": [low, high],
                "b_range": edges_fm[index : index + 2].tolist(),
                "share": 100 * float(weights.sum() / (outcome.weights.sum() or 1)),
                "mean_b": mean,
                "std_b": mean_and_error((b - mean) ** 2, weights)[0] ** 0.5,
                "purity": mean_and_error(true[inside] == index, weights)[0],
                "true_b": (counts / (counts.sum() or 1)).round(4).tolist(),
            }
        )
    return found

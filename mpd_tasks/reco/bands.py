"""Where each species lies in each measurement, against the momentum."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from recochain.descriptions import Description

_FEWEST_IN_BIN = 40
_BIN_WIDTH = 0.1
_QUARTILES_PER_SIGMA = 1.349


class Band(Description):
    """`width` is that of the logarithm. Values are interpolated in log p, and held beyond it."""

    p: list[PositiveFloat]
    centre: list[PositiveFloat]
    width: list[PositiveFloat]

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if not 0 < len(self.p) == len(self.centre) == len(self.width):
            raise ValueError("p, centre and width must be lists of one length")
        if (np.diff(self.p) <= 0).any():
            raise ValueError("p must rise")
        return self

    def at(self, log_p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of the centre, and the width."""
        knots = np.log(self.p)
        return np.interp(log_p, knots, np.log(self.centre)), np.interp(log_p, knots, self.width)

    @classmethod
    def fit(cls, p: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Self | None:
        """From the median and the quartiles, so that tails and mismatches count little."""
        measured = np.flatnonzero(values > 0)
        rows = measured[np.argsort(p[measured])]
        log_p, values, weights = np.log(p[rows], dtype=float), np.log(values[rows]), weights[rows]
        if not (bins := _bins(log_p, weights)):
            return None

        def quantiles(of: np.ndarray, shares: list[float]) -> np.ndarray:
            found = [
                np.quantile(of[b], shares, weights=weights[b], method="inverted_cdf") for b in bins
            ]
            return np.transpose(found)

        (knots,), (centre,) = quantiles(log_p, [0.5]), quantiles(values, [0.5])
        lower, upper = quantiles(values - np.interp(log_p, knots, centre), [0.25, 0.75])
        width = np.maximum((upper - lower) / _QUARTILES_PER_SIGMA, 1e-4)
        table = {"p": np.exp(knots), "centre": np.exp(centre), "width": width}
        return cls(**{name: [float(f"{v:.5g}") for v in column] for name, column in table.items()})


class Bands(Description):
    """For each measurement, the band of each species."""

    dedx: dict[str, Band] = Field(default_factory=dict)
    beta_tof: dict[str, Band] = Field(default_factory=dict)
    beta_ecal: dict[str, Band] = Field(default_factory=dict)
    e_over_p: dict[str, Band] = Field(default_factory=dict)


def _bins(log_p: np.ndarray, weights: np.ndarray) -> list[slice]:
    """Even in log p, and joined until each has enough tracks."""
    ends = np.flatnonzero(np.diff(np.floor(log_p / _BIN_WIDTH), append=np.inf)) + 1
    bins, start = [], 0
    for end in ends.tolist():
        own = weights[start:end]
        if own.sum() ** 2 >= _FEWEST_IN_BIN * (own @ own):
            bins.append(slice(start, start := end))
    return bins

"""Where each species lies in each measurement, against the momentum."""

from typing import Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from recochain.descriptions import Description

_FEWEST_IN_BIN = 40
_BIN_WIDTH = 0.1
_QUARTILES_PER_SIGMA = 1.349


class Band(Description):
    """Values between the momenta are interpolated in log p, and beyond them are held."""

    p: list[PositiveFloat]
    centre: list[float]
    width: list[PositiveFloat]

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if not 0 < len(self.p) == len(self.centre) == len(self.width):
            raise ValueError("p, centre and width must be lists of one length")
        if (np.diff(self.p) <= 0).any():
            raise ValueError("p must rise")
        return self

    def at(self, log_p: np.ndarray, logarithmic: bool) -> tuple[np.ndarray, np.ndarray]:
        """The centre, or its logarithm, and the width."""
        knots, centre = np.log(self.p), np.log(self.centre) if logarithmic else self.centre
        return np.interp(log_p, knots, centre), np.interp(log_p, knots, self.width)

    @classmethod
    def fit(
        cls, p: np.ndarray, values: np.ndarray, weights: np.ndarray, logarithmic: bool
    ) -> Self | None:
        """From the median and the quartiles, so that tails and mismatches count little."""
        measured = np.flatnonzero(values > 0)
        rows = measured[np.argsort(p[measured], kind="stable")]
        log_p, weights = np.log(p[rows], dtype=float), weights[rows]
        values = np.log(values[rows]) if logarithmic else values[rows]
        bins = _bins(log_p, weights)
        if not bins:
            return None

        def quantiles(of: np.ndarray, shares: list[float]) -> np.ndarray:
            found = [
                np.quantile(of[b], shares, weights=weights[b], method="inverted_cdf") for b in bins
            ]
            return np.transpose(found)

        (knots,), (centre,) = quantiles(log_p, [0.5]), quantiles(values, [0.5])
        lower, upper = quantiles(values - np.interp(log_p, knots, centre), [0.25, 0.75])
        width = np.maximum((upper - lower) / _QUARTILES_PER_SIGMA, 1e-4)
        table = {
            "p": np.exp(knots),
            "centre": np.exp(centre) if logarithmic else centre,
            "width": width,
        }
        return cls(**{name: [float(f"{v:.4g}") for v in column] for name, column in table.items()})


class Bands(Description):
    """`dedx` has a band for each species, with the width of the logarithm. The others are the
    electrons'."""

    dedx: dict[str, Band] = Field(default_factory=dict)
    beta_tof: Band | None = None
    beta_ecal: Band | None = None
    e_over_p: Band | None = None

    @model_validator(mode="after")
    def _dedx_is_positive(self) -> Self:
        if any(min(band.centre) <= 0 for band in self.dedx.values()):
            raise ValueError("the centres of dedx must be positive")
        return self


def _bins(log_p: np.ndarray, weights: np.ndarray) -> list[slice]:
    """Even in log p, and joined until each has enough tracks."""
    ends = np.flatnonzero(np.diff(np.floor(log_p / _BIN_WIDTH), append=np.inf)) + 1
    bins, start = [], 0
    for end in ends.tolist():
        own = weights[start:end]
        if own.sum() ** 2 >= _FEWEST_IN_BIN * (own @ own):
            bins.append(slice(start, start := end))
    return bins

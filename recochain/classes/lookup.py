"""From a value of the observable to its percentile and its class. It is stored in metrics.json."""

from typing import Self

import numpy as np
from pydantic import BaseModel, Field, model_validator


class Lookup(BaseModel):
    """`percentiles` belong to the bin `edges`, and `borders` are those of the classes; all start
    at the central end. A class includes its lower border. A border at 0% or 100% is open."""

    edges: list[float] = Field(min_length=2)
    percentiles: list[float]
    borders: list[float] = Field(min_length=2)
    open_ends: tuple[bool, bool]
    # Added to an integer to reach the middle of its bin.
    shift: float

    @model_validator(mode="after")
    def _is_aligned(self) -> Self:
        if len(self.edges) != len(self.percentiles):
            raise ValueError("edges and percentiles differ in length")
        return self

    @property
    def cuts(self) -> np.ndarray:
        """The borders, with the open ones at infinity."""
        ends = np.copysign(np.inf, np.array([-1, 1]) * self._direction)
        cuts = np.array(self.borders)
        cuts[[0, -1]] = np.where(self.open_ends, ends, cuts[[0, -1]])
        return cuts

    def percentile(self, values: np.ndarray) -> np.ndarray:
        at = np.floor(values) + self.shift if self.shift else values
        order = slice(None, None, self._direction)
        return np.interp(at, self.edges[order], self.percentiles[order])

    def index(self, values: np.ndarray) -> np.ndarray:
        """The class, counted from the most central, or -1 outside them all."""
        found = np.digitize(values, self.cuts) - 1
        return np.where(np.isfinite(values) & (found < len(self.borders) - 1), found, -1)

    def beyond_central_end(self, values: np.ndarray) -> np.ndarray:
        return self._direction * (self.edges[0] - values) > 0

    @property
    def _direction(self) -> int:
        return 1 if self.edges[-1] > self.edges[0] else -1

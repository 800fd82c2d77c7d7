"""The model card: what a model takes, what it was trained on, and how well it did."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from recochain.errors import refusal

CARD_KEY = "recochain.card"
# The file's last entry: the hexadecimal SHA-256 of all the bytes before the digits themselves.
CHECKSUM_KEY = "recochain.checksum"
CHECKSUM_DIGITS = 64
FORMAT = 1
# Fewer values than this say too little about their unit.
FEWEST_TO_JUDGE = 30
_FEWEST_REPEATS = 3


class InputField(BaseModel):
    """`low` and `high` enclose 99.8% of the training values, and `spread` is the width of the
    middle half."""

    model_config = ConfigDict(defer_build=True)

    unit: str
    low: float
    median: float
    high: float
    smallest: float
    largest: float
    spread: float

    @classmethod
    def of(cls, values: np.ndarray, unit: str) -> "InputField":
        shares = {"smallest": 0, "low": 0.001, "median": 0.5, "high": 0.999, "largest": 1}
        measured = values[np.isfinite(values)]
        found = dict(zip(shares, np.quantile(measured, list(shares.values())), strict=True))
        return cls(unit=unit, spread=spread_of(measured), **found)

    @classmethod
    def between(cls, smallest: float, largest: float) -> "InputField":
        """When only the ends are known. The middle is then taken as that of an even spread."""
        ends = {"low": smallest, "smallest": smallest, "high": largest, "largest": largest}
        return cls(
            unit="", median=(smallest + largest) / 2, spread=(largest - smallest) / 2, **ends
        )

    @property
    def usual(self) -> tuple[float, float]:
        margin = 0.1 * (self.high - self.low)
        # A quantity that is always positive may span decades, so its lower margin is a ratio.
        low = max(self.low - margin, self.low / 1.5) if self.low > 0 else self.low - margin
        return low, self.high + margin

    def check(self, name: str, values: np.ndarray) -> None:
        """Refuse values in another unit, and a number that stands in for a missing value."""
        low, high = self.usual
        if np.count_nonzero((values < low) | (values > high)) < _FEWEST_REPEATS:
            return
        measured = values[np.isfinite(values)]
        outside = (measured < low) | (measured > high)
        if len(measured) >= FEWEST_TO_JUDGE and outside.mean() > 0.5:
            raise refusal(
                f"{name} has the median {np.median(measured):.4g}, but the model was trained on "
                f"{self.low:.4g} to {self.high:.4g} {self.unit}".strip(),
                "convert it to that unit, or train on data like yours",
            )
        never_seen = outside & ((measured < self.smallest) | (measured > self.largest))
        distinct, times = np.unique(measured[never_seen], return_counts=True)
        # Small whole numbers, such as hit counts, repeat by nature.
        whole = self.smallest, self.largest, 2 * self.median
        is_count = self.median >= 1 and all(value == round(value) for value in whole)
        times[is_count & (distinct > 0) & (distinct < 10 * self.largest)] = 0
        if len(times) and times.max() >= max(_FEWEST_REPEATS, 0.001 * len(measured)):
            raise refusal(
                f"{name} is {distinct[times.argmax()]:g} in {times.max():,} rows, which looks like "
                "a mark for a missing value",
                "replace it with NaN",
            )


class Ranges:
    """Tells at one look that no input is worth its `InputField.check`."""

    def __init__(self, fields: Sequence[InputField | None]) -> None:
        usual = [field.usual if field else (-np.inf, np.inf) for field in fields]
        self._low, self._high = np.array(usual, np.float32).T[:, :, None]

    def hold(self, table: np.ndarray) -> bool:
        """`table` has a row for each field."""
        unusual = (table < self._low) | (table > self._high)
        return bool(
            np.count_nonzero(unusual) < _FEWEST_REPEATS or unusual.sum(1).max() < _FEWEST_REPEATS
        )


class Card(BaseModel):
    """`task` names the task that runs the model; `details` belongs to that task. An input is None
    when nothing is known of it."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="null")

    format: int = FORMAT
    task: str
    kind: str
    inputs: Mapping[str, InputField | None]
    outputs: dict[str, str]
    training: dict[str, Any]
    metrics: dict[str, Any]
    details: dict[str, Any] = {}


def spread_of(values: np.ndarray) -> float:
    return float(np.ptp(np.nanquantile(values, [0.25, 0.75])))

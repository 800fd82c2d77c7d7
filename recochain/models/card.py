"""The model card: what a model takes, what it was trained on, and how well it did."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from recochain.errors import InputError

CARD_KEY = "recochain.card"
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

    def check(self, name: str, values: np.ndarray) -> None:
        """Refuse values in another unit, and a number that stands in for a missing value."""
        measured = values[np.isfinite(values)]
        margin = 0.1 * (self.high - self.low)
        # A quantity that is always positive may span decades, so its lower margin is a ratio.
        low = max(self.low - margin, self.low / 1.5) if self.low > 0 else self.low - margin
        outside = (measured < low) | (measured > self.high + margin)
        if len(measured) >= FEWEST_TO_JUDGE and outside.mean() > 0.5:
            raise refusal(
                f"{name} has the median {np.median(measured):.4g}, but the model was trained on "
                f"{self.low:.4g} to {self.high:.4g} {self.unit}".strip(),
                "convert it to that unit, or train on data like yours",
            )
        never_seen = outside & ((measured < self.smallest) | (measured > self.largest))
        distinct, times = np.unique(measured[never_seen], return_counts=True)
        # Small whole numbers, such as hit counts, repeat by nature.
        is_count = self.median >= 1 and all(v == round(v) for v in (self.median, self.spread * 4))
        times[is_count & (distinct > 0) & (distinct < 10 * self.largest)] = 0
        if len(times) and times.max() >= max(_FEWEST_REPEATS, 0.001 * len(measured)):
            raise refusal(
                f"{name} is {distinct[times.argmax()]:g} in {times.max():,} rows, which looks like "
                "a mark for a missing value",
                "replace it with NaN",
            )


class Card(BaseModel):
    """`task` names the task that runs the model; `details` belongs to that task."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="null")

    format: int = FORMAT
    task: str
    kind: str
    inputs: dict[str, InputField]
    outputs: dict[str, str]
    training: dict[str, Any]
    metrics: dict[str, Any]
    details: dict[str, Any] = {}


def spread_of(values: np.ndarray) -> float:
    return float(np.ptp(np.nanquantile(values, [0.25, 0.75])))


def refusal(cause: str, remedy: str) -> InputError:
    """The error for input that would give plausible, wrong numbers."""
    return InputError(f"{cause}; {remedy} (check_inputs=False or --no-check-inputs overrides)")

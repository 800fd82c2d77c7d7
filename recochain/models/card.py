"""The model card: what a model takes, what it was trained on, and how well it did."""

from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from recochain.errors import InputError

CARD_KEY = "recochain.card"
FORMAT = 1
# Fewer values than this say too little about their unit.
FEWEST_TO_JUDGE = 30


class InputField(BaseModel):
    """`low` and `high` enclose 99.8% of the training values."""

    model_config = ConfigDict(defer_build=True)

    unit: str
    low: float
    median: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray, unit: str) -> "InputField":
        low, median, high = np.quantile(values[np.isfinite(values)], [0.001, 0.5, 0.999])
        return cls(unit=unit, low=low, median=median, high=high)

    def check(self, name: str, values: np.ndarray) -> None:
        """Refuse values of which most lie outside all that the model has seen."""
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


def refusal(cause: str, remedy: str) -> InputError:
    """The error for input that would give plausible, wrong numbers."""
    return InputError(f"{cause}; {remedy} (check_inputs=False or --no-check-inputs overrides)")

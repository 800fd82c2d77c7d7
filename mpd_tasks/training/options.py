"""The options of `train eid`."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveInt, field_validator, model_validator

from mpd_tasks.evaluation.options import TruthOptions
from mpd_tasks.reco.track_columns import Limits
from recochain.models.sample import TrainingOptions
from recochain.parameters import parameter

Kind = Literal[
    "smooth", "mlp", "mlp-binned", "bdt", "bdt-binned", "cuts", "cuts-tpc+tof", "cuts-tpc"
]


class EidOptions(TrainingOptions, TruthOptions):
    kind: Kind = parameter("smooth", "the classifier")
    features: tuple[str, ...] | None = parameter(None, "by default the paper's that the file has")
    momentum: str = parameter("p", "the column with the momentum")
    missing: dict[str, tuple[float, ...]] = parameter(
        {}, "numbers that mean no measurement, by column; the key * is for all features"
    )
    cuts: dict[str, Limits] = parameter({}, "the range of a column that tracks must lie in")
    intervals: tuple[float, ...] | None = parameter(None, "momentum edges; by default the paper's")
    layers: tuple[PositiveInt, ...] | None = parameter(None, "widths of a network's hidden layers")
    test_share: float = parameter(0.5, "of the events, kept for the test", gt=0, lt=1)

    @field_validator("features", "intervals", "layers", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        if isinstance(given, str):
            return [item.strip() for item in given.split(",") if item.strip()]
        return given

    @field_validator("missing", mode="before")
    @classmethod
    def _by_column(cls, given: Any) -> Any:
        named = given if isinstance(given, dict) else {"*": given}
        return {name: np.ravel(marks).tolist() for name, marks in named.items()}

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.features is not None and not 0 < len(self.features) == len(set(self.features)):
            raise ValueError("name at least one feature, and each once")
        if (edges := self.intervals) is not None and (
            len(edges) < 2 or edges[0] < 0 or (np.diff(edges) <= 0).any()
        ):
            raise ValueError("intervals needs two or more rising edges, from 0 up")
        if self.layers is not None and not (
            self.layers and self.kind.startswith(("smooth", "mlp"))
        ):
            raise ValueError("layers needs one or more widths, and a kind that is a network")
        for name, (low, high) in self.cuts.items():
            if low is not None and high is not None and low > high:
                raise ValueError(f"give the lower limit of the cut on {name} first")
        return self

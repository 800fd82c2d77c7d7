"""The options of `train eid`."""

from typing import Annotated, Literal, Self

from pydantic import PositiveInt, model_validator

from mpd_tasks.evaluation.options import TruthOptions
from mpd_tasks.option_types import COMMA_LIST, Edges, Features, Marks
from mpd_tasks.reco.track_columns import Limits
from recochain.models.sample import TrainingOptions
from recochain.parameters import parameter

Kind = Literal[
    "smooth", "mlp", "mlp-binned", "bdt", "bdt-binned", "cuts", "cuts-tpc+tof", "cuts-tpc"
]
Widths = Annotated[tuple[PositiveInt, ...], COMMA_LIST]


class EidOptions(TrainingOptions, TruthOptions):
    kind: Kind = parameter("smooth", "the classifier")
    features: Features | None = parameter(None, "by default the paper's that the file has")
    momentum: str = parameter("p", "the column with the momentum")
    missing: Marks = parameter({}, "numbers that mean no measurement")
    cuts: dict[str, Limits] = parameter({}, "the range of a column that tracks must lie in")
    intervals: Edges | None = parameter(None, "momentum edges; by default the paper's")
    layers: Widths | None = parameter(None, "widths of a network's hidden layers")
    test_share: float = parameter(0.5, "of the events, kept for the test", gt=0, lt=1)

    @property
    def libraries(self) -> tuple[str, ...]:
        """Those that fit this kind."""
        if self.kind.startswith("cuts"):
            return ()
        return ("lightgbm",) if self.kind.startswith("bdt") else ("torch",)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.intervals and self.intervals[0] < 0:
            raise ValueError("intervals needs edges from 0 up")
        if self.layers is not None and not (self.layers and "torch" in self.libraries):
            raise ValueError("layers needs one or more widths, and a kind that is a network")
        for name, (low, high) in self.cuts.items():
            if low is not None and high is not None and low > high:
                raise ValueError(f"give the lower limit of the cut on {name} first")
        return self

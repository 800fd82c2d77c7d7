"""The description of MPD's barrel."""

import hashlib
import os
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from mpd_tasks.track_fields import PAPER_INPUTS
from recochain.descriptions import Description, bundled, load_description
from recochain.parameters import parameter
from recochain.task import Task

Share = Annotated[float, Field(ge=0, le=1)]
InnerShare = Annotated[float, Field(gt=0, lt=1)]
Row = tuple[PositiveFloat, ...]


class Part(Description):
    def numbers(self) -> Any:
        """Its single numbers as a record, which a kernel reads by name."""
        values = {name: value for name, value in self if isinstance(value, float)}
        return np.array([tuple(values.values())], [(name, float) for name in values])[0]


class Table(Part):
    """Its rows are functions of the first."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        (axis, knots), *rows = ((name, row) for name, row in self if isinstance(row, tuple))
        if len(knots) < 2 or any(a >= b for a, b in pairwise(knots)):
            raise ValueError(f"{axis} must rise, over two values or more")
        for name, row in rows:
            if len(row) != len(knots):
                raise ValueError(f"{name} needs one value for each {axis}")
        return self


class Layer(Description):
    radius: PositiveFloat
    radiation: float = Field(ge=0, le=0.3)


class Dca(Table):
    pt: Row
    x: Row
    x_forward: Row
    z: Row


class Tpc(Part):
    inner_radius: PositiveFloat
    half_length: PositiveFloat
    pad_rows: tuple[tuple[PositiveInt, PositiveFloat], ...] = Field(min_length=1)
    lowest_beta_gamma: NonNegativeFloat
    lost_hits: NonNegativeFloat
    lost_hits_per_track: NonNegativeFloat
    momentum_resolution: tuple[Share, Share, Share]
    tail_share: Share
    tail_width: PositiveFloat
    dca: Dca

    @property
    def row_radii(self) -> np.ndarray:
        heights = np.concatenate([np.full(number, height) for number, height in self.pad_rows])
        return self.inner_radius + np.cumsum(heights) - heights / 2


class Dedx(Table):
    p: Row
    electron: Row
    pion: Row
    kaon: Row
    proton: Row
    deuteron: Row
    electron_width: Row
    hadron_width: Row
    tail_share: Share
    tail_length: NonNegativeFloat
    merged_per_track: Share
    merged_signal: NonNegativeFloat


class Barrel(Part):
    radius: PositiveFloat
    half_length: PositiveFloat
    time_resolution: NonNegativeFloat
    late_share: Share
    late_time: NonNegativeFloat
    lowest_beta_gamma: NonNegativeFloat
    efficiency: Share
    residual: tuple[NonNegativeFloat, NonNegativeFloat]
    unseen_signals: NonNegativeFloat


class Tof(Barrel):
    window: PositiveFloat


class Ecal(Barrel):
    window_sigmas: PositiveFloat
    threshold: PositiveFloat
    stochastic: NonNegativeFloat
    constant: NonNegativeFloat
    leaking_share: Share
    leakage: NonNegativeFloat
    merge_distance: NonNegativeFloat
    ionisation: NonNegativeFloat
    ionisation_width: NonNegativeFloat
    stopping_share: Share
    shower_share: Share
    shower_median: InnerShare
    shower_width: NonNegativeFloat
    shower_spread: PositiveFloat
    exchange_share: Share
    exchange_median: InnerShare


class Detector(Description):
    tesla: float = Field(ge=0.01, le=5)
    track_cuts: dict[str, tuple[float, float]]
    layers: tuple[Layer, ...] = ()
    tpc: Tpc
    dedx: Dedx
    tof: Tof
    ecal: Ecal

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        for name, (low, high) in self.track_cuts.items():
            if name not in PAPER_INPUTS:
                raise ValueError(f"track_cuts.{name} is none of {', '.join(PAPER_INPUTS)}")
            if low > high:
                raise ValueError(f"track_cuts.{name} must rise")
        if any(a.radius > b.radius for a, b in pairwise(self.layers)):
            raise ValueError("list the layers from the inside out")
        if not self.tpc.row_radii[-1] < self.tof.radius < self.ecal.radius:
            raise ValueError("the TOF must lie outside the TPC, and the ECal outside the TOF")
        return self

    @property
    def hash(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]


def load_detector(path: str | os.PathLike[str] | None = None) -> Detector:
    return load_description(Detector, path or bundled("mpd_detector.toml"))


class DetectorTask(Task):
    geometry: Path | None = parameter(None, "the detector's TOML file; by default MPD's")

    def conditions(self) -> dict[str, Any]:
        return {"geometry": load_detector(self.geometry).hash}

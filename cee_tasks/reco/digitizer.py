"""From Monte Carlo points to the signals of the eTOF's channels."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeFloat, field_validator

from cee_tasks.reco.calibration import SIMULATED, load_calibration
from cee_tasks.reco.wall import WallTask, carried_tags
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError, refusal
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.strips.crossings import (
    IN_GAP,
    MOST_CROSSINGS,
    NOT_FINITE,
    OUT_OF_TIME,
    OUTSIDE,
    REACH,
    Points,
    earliest_points,
    locate,
    module_map,
)
from recochain.strips.hits import LATEST_CLOCK_NS
from recochain.strips.signals import Response, make_digis
from recochain.task import reads, writes
from recochain.values import require_bounded, whole_numbers

_RESPONSE = ("time_resolution", "efficiency", "cluster_sizes", "noise_rate")
# Up to here, float32 holds a time to a picosecond.
_LATEST_NS = 10_000
_DROPPED = {OUTSIDE: "outside the wall", IN_GAP: "in gaps", NOT_FINITE: "as not finite"}


class Digitizer(WallTask):
    """Simulates the leading time at each end of the strips that the points fire.

    time = point's time + distance to the end / signal speed + channel's delay + smearing.
    A calibration file's response values replace the defaults, but not values that are given.
    Its dead channels make no digis. Points that are not finite, or over 1 ms from the collision,
    are dropped and counted.
    """

    points: str = reads("ETofPoint", "x", "y", "z", "time", optional=["track"])
    digis: str = writes("ETofDigi", channel="int16", time="float32", point="int32")
    calibration: str | Path = parameter(
        SIMULATED, "delays to add: simulated, simulated:LABEL, none, or a FairRoot .par file"
    )
    time_resolution: float = parameter(0.1, "Gaussian smearing of each end, ns", ge=0, le=5)
    efficiency: float = parameter(0.95, "chance that a crossing fires", ge=0, le=1)
    cluster_sizes: tuple[NonNegativeFloat, ...] = parameter(
        (0.648, 0.316, 0.028, 0.008), "chances of 1, 2, ... fired strips; assumed, from CBM"
    )
    noise_rate: float = parameter(1.0, "Hz/cm2", ge=0, le=1e6)
    window: float = parameter(100.0, "time in which noise is drawn, ns", gt=0, le=1e4)

    @field_validator("cluster_sizes")
    @classmethod
    def _sum_to_one(cls, chances: tuple[float, ...]) -> tuple[float, ...]:
        if abs(sum(chances) - 1) > 0.01:
            raise ValueError("the chances must sum to 1")
        return chances

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._wall = wall = self.wall_of(self.points, inputs[self.points])
        self._calibration = calibration = load_calibration(self.calibration, wall)
        self._effective = used = self.replace(**calibration.response | self.given())
        self._modules = module_map(wall)
        area = wall.strips.length.sum() * wall.strip.sensitive_width
        self._response = Response(
            calibration.delays,
            wall.strips.length,
            wall.strips.along,
            float(wall.strips.length.max()),
            calibration.signal_speed,
            used.time_resolution,
            used.efficiency,
            np.cumsum(used.cluster_sizes) / sum(used.cluster_sizes),
            float(used.noise_rate * area * used.window * 1e-9),
            used.window,
        )
        digis = Schema(
            {**self.outputs()[self.digis].fields, "channel": wall.index_type},
            tags=carried_tags(inputs[self.points])
            | {"geometry": wall.hash, "calibration": calibration.identity},
            attachments={"wall": wall, "calibration": calibration},
        )
        return {self.digis: digis}

    def conditions(self) -> dict[str, Any]:
        return {
            "geometry": self._wall.hash,
            "calibration": self._calibration.identity,
            "response": {name: getattr(self._effective, name) for name in _RESPONSE},
        }

    def check(self, sample: Chunk) -> None:
        points = sample[self.points]
        if len(points) and np.mean(abs(points["time"]) > _LATEST_NS) > 0.5:
            raise InputError(
                f"most points are later than {_LATEST_NS:,} ns; "
                "give their times in ns since the collision"
            )
        with np.errstate(over="ignore"):
            far = self._wall.distance(points["x"], points["y"], points["z"]) > REACH
        if self.check_inputs and len(points) and far.mean() > 0.5:
            raise refusal(
                f"{far.mean():.0%} of the points lie over {REACH:.0f} cm from the wall (their "
                f"median z is {np.nanmedian(points['z']):.4g} cm, and the wall's is "
                f"{np.median(self._wall.strips.z):.4g} cm)",
                "give their wall with --geometry, or check the branch and its unit",
            )

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        points = chunk[self.points]
        require_bounded(EVENT, chunk[EVENT], ["t0"], LATEST_CLOCK_NS)
        with np.errstate(over="ignore"):
            x, y, z, time = (points.column(name, np.float32) for name in ("x", "y", "z", "time"))
        along, across = self._wall.swap(x, y)
        module, row = locate(self._modules, along, across, z, time)
        if "track" in points:
            track = whole_numbers(f"{self.points}.track", points["track"], np.int32)
        else:  # what reaches one strip at one time is taken for one track
            track = row.astype(np.int32)
        crossing_offsets, crossings, excess = earliest_points(points.offsets, module, track, time)
        if excess >= 0:
            culprit = f"{self.points}.track {track[excess]}" if "track" in points else "a track"
            raise InputError(
                f"{culprit} crosses the wall more than {MOST_CROSSINGS:,} times in an event, "
                "which is the limit; give each track its own number, and each event its own entry"
            )
        chunk.count("points", len(points))
        for reason, what in _DROPPED.items():
            chunk.count(f"points dropped {what}", np.count_nonzero(module == reason))
        if late := np.count_nonzero(module == OUT_OF_TIME):
            chunk.count("points dropped as out of time", late)
        chunk.count("crossings", len(crossings))
        offsets, channel, leading, point = make_digis(
            Points(points.offsets, module, row, along, time),
            crossing_offsets,
            crossings,
            self._modules,
            self._response,
            chunk[EVENT].column("t0", np.float64),
            chunk.random_keys(),
            chunk.random_keys(),
        )
        channel = channel.astype(self._wall.index_type)
        columns = {"channel": channel, "time": leading, "point": point}
        # Dropped afterwards, so that the other channels keep their random numbers.
        digis = self._calibration.live_digis(Collection(columns, offsets))
        chunk.count("digis", len(digis))
        return {self.digis: digis}

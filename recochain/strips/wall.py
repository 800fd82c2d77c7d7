"""The geometry of a strip wall. It faces the beam, which runs along z."""

import hashlib
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from recochain.collection import Collection
from recochain.descriptions import Description

_MOST_STRIPS = 1_000_000
_Values = TypeVar("_Values")


class Strip(Description):
    direction: Literal["x", "y"]
    length: PositiveFloat
    pitch: PositiveFloat
    sensitive_width: PositiveFloat
    signal_speed: PositiveFloat


class Module(Description):
    """One chamber, by its centre. `length` is for strips that differ from the wall's."""

    x: float
    y: float
    z: float
    strips: PositiveInt
    length: PositiveFloat | None = None


class StripTable(NamedTuple):
    """A value for each strip. `along` and `across` locate its centre."""

    module: np.ndarray
    along: np.ndarray
    across: np.ndarray
    z: np.ndarray
    length: np.ndarray


class Wall(Description):
    """A channel is 2 x strip + end, and end 0 lies at the lower coordinate."""

    name: str = ""
    target: tuple[float, float, float]
    rows: PositiveInt | None = None
    strip: Strip
    modules: tuple[Module, ...] = Field(min_length=1, max_length=5000)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.strip.sensitive_width > self.strip.pitch:
            raise ValueError("sensitive_width is larger than pitch")
        if self.n_strips > _MOST_STRIPS:
            raise ValueError(f"a wall has at most {_MOST_STRIPS:,} strips")
        if self.rows and self.n_strips % self.rows:
            raise ValueError(f"{self.n_strips} strips do not fill columns of {self.rows} rows")
        if len({(m.x, m.y, m.z) for m in self.modules}) < len(self.modules):
            raise ValueError("two modules have the same position")
        return self

    @property
    def n_strips(self) -> int:
        return sum(module.strips for module in self.modules)

    @property
    def n_channels(self) -> int:
        return 2 * self.n_strips

    @property
    def index_type(self) -> np.dtype:
        """The smallest type for strip and channel numbers, as writing them costs time."""
        return np.dtype(np.int16 if self.n_channels <= 2**15 else np.int32)

    @cached_property
    def hash(self) -> str:
        """Depends on the strips' places and properties, and not on how the file says so."""
        shape = [*self.target, self.strip.direction == "x", self.strip.sensitive_width]
        shape.append(self.strip.signal_speed)
        micrometres = np.round(np.concatenate([shape, *self.strips]) * 1e4).astype("<i8")
        return hashlib.sha256(micrometres.tobytes()).hexdigest()[:16]

    @cached_property
    def strips(self) -> StripTable:
        counts = [module.strips for module in self.modules]
        module = np.repeat(np.arange(len(counts)), counts)
        x, y, z, length = np.array(
            [(m.x, m.y, m.z, m.length or self.strip.length) for m in self.modules]
        )[module].T.copy()
        along, across = self.swap(x, y)
        rows = np.concatenate([np.arange(count) - (count - 1) / 2 for count in counts])
        return StripTable(module, along, across + rows * self.strip.pitch, z, length)

    def swap(self, first: _Values, second: _Values) -> tuple[_Values, _Values]:
        """Turn (x, y) into (along, across) the strips, or back."""
        return (first, second) if self.strip.direction == "x" else (second, first)

    def shift(self, hits: Collection) -> np.ndarray:
        """Each hit's position along its strip, from the centre."""
        return hits[self.strip.direction] - self.strips.along[hits["strip"]]

    def distance(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """From each point to the box that holds the wall."""
        strips = self.strips
        centres = (strips.along, strips.across, strips.z)
        halves = (strips.length / 2, self.strip.pitch / 2, 0)
        excess = [
            values - np.clip(values, (centre - half).min(), (centre + half).max())
            for values, centre, half in zip((*self.swap(x, y), z), centres, halves, strict=True)
        ]
        return np.linalg.norm(excess, axis=0)

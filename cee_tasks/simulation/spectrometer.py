"""The field and the material between the target and the wall, as a table of steps along z."""

import math
import os
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from recochain.descriptions import Description, bundled, load_description
from recochain.errors import ConfigurationError
from recochain.strips.wall import Wall

_LONGEST_STEP = 30.0


class Material(Description):
    thickness: NonNegativeFloat
    z_over_a: float = Field(gt=0, le=1)
    radiation_length: PositiveFloat
    excitation: PositiveFloat


class Layer(Material):
    z: NonNegativeFloat


class Dipole(Description):
    tesla: float = Field(ge=-5, le=5)
    end: NonNegativeFloat


class Acceptance(Description):
    lowest_momentum: NonNegativeFloat
    lowest_pion_momentum: NonNegativeFloat
    barrel_angles: tuple[NonNegativeFloat, NonNegativeFloat]


class Steps(NamedTuple):
    """Step i flies to `z[i]` through `tesla[i]`, and there meets the material of its way.

    `electrons` is thickness times Z/A, `excitation` is in GeV, and `radiation` is in radiation
    lengths. `is_plane` marks a plane of modules.
    """

    z: np.ndarray
    tesla: np.ndarray
    electrons: np.ndarray
    excitation: np.ndarray
    radiation: np.ndarray
    is_plane: np.ndarray


class Spectrometer(Description):
    field: Dipole
    acceptance: Acceptance
    air: Material
    layers: tuple[Layer, ...] = ()

    def steps(self, wall: Wall) -> Steps:
        planes = {module.z - wall.target[2] for module in wall.modules}
        if min(planes) <= 0 or max(planes) > 1e4:
            raise ConfigurationError("the wall must stand behind the target; check its z, in cm")
        marks = {0.0, self.field.end, *planes, *(layer.z for layer in self.layers)}
        ends = [0.0]
        for start, stop in pairwise(sorted(z for z in marks if z <= max(planes))):
            count = math.ceil((stop - start) / _LONGEST_STEP)
            ends += np.linspace(start, stop, count + 1)[1:].tolist()
        rows = []
        for start, stop in pairwise([0.0, *ends]):
            met = [(self.air, self.air.thickness * (stop - start))]
            met += [(layer, layer.thickness) for layer in self.layers if layer.z == stop]
            electrons = [grams * material.z_over_a for material, grams in met]
            logarithms = [math.log(material.excitation * 1e-9) for material, _ in met]
            rows.append(
                (
                    stop,
                    self.field.tesla if stop <= self.field.end else 0.0,
                    sum(electrons),
                    math.exp(np.average(logarithms, weights=np.add(electrons, 1e-30))),
                    sum(grams / material.radiation_length for material, grams in met),
                    stop in planes,
                )
            )
        return Steps(*map(np.array, zip(*rows, strict=True)))


def load_spectrometer(path: str | os.PathLike[str] | None = None) -> Spectrometer:
    return load_description(Spectrometer, path or bundled("cee_spectrometer.toml"))

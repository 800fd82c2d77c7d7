"""UrQMD as a source of events."""

import math
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from recochain import frames
from recochain.constants import PROTON_MASS
from recochain.generators import chromo_urqmd, fields
from recochain.generators.generated import Collision, GeneratedSource
from recochain.nuclei import nucleus_named
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.source import Surveyed

# How far, in fm, UrQMD looks for collisions beyond nuclei that touch.
_MARGIN = 3.0


class UrqmdSource(GeneratedSource):
    """Collisions of two nuclei in UrQMD 3.4's cascade, in the nucleon-nucleon frame.

    Spectators are left out. Each event depends on the seed, the settings and its own index alone.
    """

    label: ClassVar[str] = "UrQMD"
    schemas: ClassVar[Schemas] = {
        EVENT: fields.HEADER,
        "Particle": Schema(fields.PARTICLE, tags={"frame": frames.NUCLEON_NUCLEON}),
    }
    chunk_events: ClassVar[int] = 10
    part_events: ClassVar[int] = 200

    projectile: str = parameter("Bi209", "such as Bi209, Au or 124Xe")
    target: str = parameter("Bi209", "likewise")
    # Below 3.4 GeV, chromo turns on a mean field that does not work.
    sqrt_snn: float = parameter(9.2, "energy of a nucleon pair, GeV", ge=3.4, le=200)
    b_range: tuple[float, float] | None = parameter(None, "fm; by default all that can react")

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        touching = self._touching
        low, high = self.b_range or (0, 0)
        if not 0 <= low <= high:
            raise ValueError("b cannot be negative, and a range must rise")
        # UrQMD tries until nucleons collide, and gives up if they never do.
        if low > touching:
            raise ValueError(
                f"these nuclei hardly collide at b = {low:g} fm; start the range at "
                f"{math.floor(10 * touching) / 10} fm or below"
            )
        return self

    @property
    def b_limits(self) -> tuple[float, float]:
        low, high = self.b_range or (0.0, math.inf)
        return low, min(high, round(self._touching + _MARGIN, 2))

    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        surveyed = super().survey(index, wanted, count)
        surveyed.record["chromo"] = chromo_urqmd.load_chromo().__version__
        return surveyed

    @property
    def _physics(self) -> tuple[object, ...]:
        return self.sqrt_snn, self.b_limits

    @property
    def _touching(self) -> float:
        return sum(chromo_urqmd.radius(nucleus_named(n)[0]) for n in (self.projectile, self.target))

    def _collide(self, uid: int) -> Collision:
        rng = np.random.default_rng(uid)
        plane = 2 * math.pi * rng.random()
        projectile, target = nucleus_named(self.projectile), nucleus_named(self.target)
        header, rows = chromo_urqmd.collide(projectile, target, self.sqrt_snn, self.b_limits, rng)
        cos, sin, px, py = math.cos(plane), math.sin(plane), rows["px"], rows["py"]
        beam_energy = self.sqrt_snn**2 / (2 * PROTON_MASS) - 2 * PROTON_MASS
        return (
            {**header, "reaction_plane": plane, "beam_energy": beam_energy},
            {**rows, "px": cos * px - sin * py, "py": sin * px + cos * py},
        )

"""The QMD as a source of events."""

import math
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

from recochain import frames
from recochain.constants import NEUTRON_MASS, PROTON_MASS
from recochain.generators import fields
from recochain.generators.generated import Collision, GeneratedSource
from recochain.generators.qmd import state
from recochain.generators.qmd.dynamics import approaching, evolve
from recochain.generators.qmd.mean_field import EQUATIONS_OF_STATE
from recochain.generators.qmd.nucleus import Nucleus
from recochain.nuclei import NEUTRON, PROTON, ion_code, mass_and_charge, nucleus_named
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas

# Steps of 1 fm/c while the nuclei interact, and of 2 fm/c while the fragments form.
_VIOLENT_PHASE = 60
_GRID_FM = 0.1
# beta2 and beta4 by (A, Z), from TGlauberMC.
_DEFORMATIONS = {(238, 92): (0.280, 0.093)}
_ROWS = {
    **{"x": state.X, "y": state.Y, "z": state.Z, "px": state.PX, "py": state.PY, "pz": state.PZ},
    **{"mass": state.MASS, "charge": state.CHARGE, "collisions": state.COLLISIONS},
}
_SCHEMAS = {
    EVENT: Schema({**fields.HEADER.fields, "energy_drift": "float32"}, per_event=True),
    "Particle": Schema(
        fields.PARTICLE | {n: fields.OPTIONAL_PARTICLE[n] for n in (*fields.PLACE, "collisions")},
        tags={"frame": frames.NUCLEON_NUCLEON},
    ),
}


class QmdSource(GeneratedSource):
    """Collisions of two nuclei, as free nucleons and pions in the nucleon-nucleon frame.

    Each event depends on the seed, the settings and its own index alone.
    """

    label: ClassVar[str] = "QMD"
    schemas: ClassVar[Schemas] = _SCHEMAS
    chunk_events: ClassVar[int] = 50
    part_events: ClassVar[int] = 2000

    projectile: str = parameter("U238", "such as U238, Au or 124Sn")
    target: str = parameter("U238", "likewise")
    beam_energy: float = parameter(0.5, "kinetic energy per nucleon, GeV", ge=0.2, le=1.25)
    eos: Literal["soft", "hard"] = parameter("soft", "the equation of state")
    deformed: bool = parameter(False, "give uranium its shape, in a random orientation")
    b: Literal["bdb", "flat", "grid"] | float = parameter(
        "bdb", "a distribution, or one value in fm; grid is flat in steps of 0.1 fm"
    )
    b_range: tuple[float, float] | None = parameter(
        None, "fm; by default all that can react, and 0 to 12 for the grid"
    )
    duration: int = parameter(200, "fm/c", ge=0, le=1000)

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        nuclei = [nucleus_named(name) for name in (self.projectile, self.target)]
        if self.deformed and not _DEFORMATIONS.keys() & set(nuclei):
            raise ValueError("only U238 can be deformed")
        if isinstance(self.b, float) and self.b_range:
            raise ValueError("give one value of b or a range, not both")
        low, high = self.b_limits
        if not 0 <= low <= high <= 100:
            raise ValueError("b must lie between 0 and 100 fm, and a range must rise")
        return self

    @property
    def b_limits(self) -> tuple[float, float]:
        if isinstance(self.b, float):
            return self.b, self.b
        # For U+U this leaves out a few thousandths of the reactions.
        reach = sum(n.radius * (1 + 0.5 * n.beta2) for n in self._nuclei) + 3
        return self.b_range or (0.0, 12.0 if self.b == "grid" else round(reach, 1))

    @property
    def _physics(self) -> tuple[object, ...]:
        return self.beam_energy, self.eos, self.deformed, self.b, self.b_limits

    def _collide(self, uid: int) -> Collision:
        rng, skyrme = np.random.default_rng(uid), EQUATIONS_OF_STATE[self.eos]
        b, plane = self._draw_b(rng.random()), 2 * math.pi * rng.random()
        projectile, target = self._nuclei
        rapidity = float(frames.beam_rapidity(self.beam_energy)) / 2
        baryons = projectile.nucleons + target.nucleons
        w = approaching(projectile, target, skyrme, rapidity, b, plane, rng)
        n, collisions, drift = evolve(w, baryons, skyrme, self._steps, rng)
        header = {"b": b, "reaction_plane": plane, "collisions": collisions}
        header |= {"beam_energy": self.beam_energy, "energy_drift": drift / baryons}
        rows = {name: w[row : row + n].copy() for name, row in _ROWS.items()}
        charge = rows["charge"]
        pion, nucleon = np.where(charge == 0, 111, 211 * charge), np.where(charge, PROTON, NEUTRON)
        pdg = np.where(rows["mass"] < 2 * state.PION_MASS, pion, nucleon)
        return header, rows | {"pdg": pdg, "t": np.full(n, self._steps.sum())}

    def _draw_b(self, u: float) -> float:
        low, high = self.b_limits
        if self.b == "bdb":
            return math.sqrt(low**2 + u * (high**2 - low**2))
        if self.b == "grid":
            return low + _GRID_FM * int(u * (int((high - low) / _GRID_FM + 1e-6) + 1))
        return low + u * (high - low)

    @cached_property
    def _steps(self) -> np.ndarray:
        short = min(self.duration, _VIOLENT_PHASE + self.duration % 2)
        return np.array([1] * short + [2] * ((self.duration - short) // 2), np.float32)

    @cached_property
    def _nuclei(self) -> tuple[Nucleus, ...]:
        return tuple(_nucleus(name, self.deformed) for name in (self.projectile, self.target))


def _nucleus(name: str, deformed: bool) -> Nucleus:
    a, z = nucleus_named(name)
    binding = z * PROTON_MASS + (a - z) * NEUTRON_MASS - mass_and_charge(int(ion_code(a, z)))[0]
    shape = _DEFORMATIONS.get((a, z), (0.0, 0.0)) if deformed else (0.0, 0.0)
    # G4QMD's radius, which the packets' width brings up to the real one.
    return Nucleus(a, z, 1.124 * a ** (1 / 3) - 0.5, binding, *shape)

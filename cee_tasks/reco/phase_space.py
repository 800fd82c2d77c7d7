"""The phase-space image of an event."""

from typing import Literal

import numpy as np

from recochain.chunk import Chunk
from recochain.constants import ATOMIC_MASS_UNIT
from recochain.errors import ConfigurationError, InputError
from recochain.nuclei import masses_and_charges
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.task import Task, reads, writes

BINS = 30
RAPIDITY_RANGE = (-0.5, 1.5)
TRANSVERSE_RANGE = (0.0, 1.5)
# In degrees. The forward limit is the paper's; the reach of the iTOF is assumed.
LARGEST_ANGLE = {"forward": 25.0, "total": 110.0}


class PhaseSpaceBinner(Task):
    """Counts charged primaries in 30 x 30 bins of y / y_beam and pT / m, in the laboratory."""

    particles: str = reads("Particle", "pdg", "px", "py", "pz", "primary")
    header: str = reads(EVENT, optional=["beam_energy"])
    image: str = writes("PhaseSpace", per_event=True, image=("float32", (BINS, BINS)))
    beam_energy: float | None = parameter(
        None, "kinetic energy per nucleon, GeV; by default Event.beam_energy", gt=0, lt=200
    )
    acceptance: Literal["forward", "total"] = parameter(
        "total", "forward is theta < 25 degrees, and total is theta < 110 degrees"
    )

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        if self.beam_energy is None and "beam_energy" not in inputs[self.header].fields:
            raise ConfigurationError(
                f"{self.label} needs the beam energy, which the file does not give; set "
                "beam_energy, in GeV per nucleon"
            )
        fields = self.outputs()[self.image].fields
        return {self.image: Schema(fields, per_event=True, tags={"acceptance": self.acceptance})}

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        particles = chunk[self.particles]
        primary = particles.column("primary", bool)
        px, py, pz = (particles[name][primary].astype(float) for name in ("px", "py", "pz"))
        mass, charge = masses_and_charges(particles["pdg"][primary])
        pt = np.hypot(px, py)
        seen = (charge != 0) & (np.degrees(np.arctan2(pt, pz)) < LARGEST_ANGLE[self.acceptance])
        event, pt, pz, mass = (v[seen] for v in (particles.event_index[primary], pt, pz, mass))
        beam_rapidity = np.arccosh(1 + self._beam_energies(chunk) / ATOMIC_MASS_UNIT)
        row = _bin(np.arcsinh(pz / np.hypot(mass, pt)) / beam_rapidity[event], RAPIDITY_RANGE)
        column = _bin(pt / mass, TRANSVERSE_RANGE)
        inside = (row >= 0) & (row < BINS) & (column < BINS)
        chunk.count("particles in the image", inside.sum())
        chunk.count("particles accepted but outside the image", (~inside).sum())
        image = np.zeros((len(chunk), BINS, BINS), np.float32)
        np.add.at(image, (event[inside], row[inside].astype(int), column[inside].astype(int)), 1)
        return {self.image: {"image": image}}

    def _beam_energies(self, chunk: Chunk) -> np.ndarray:
        header = chunk[self.header]
        stored = header["beam_energy"] if "beam_energy" in header else np.full(len(chunk), np.nan)
        if self.beam_energy is None:
            if not (stored > 0).all():
                raise InputError("the file's beam energy is unknown; set beam_energy")
            return stored.astype(float)
        differing = stored[(stored > 0) & ~np.isclose(stored, self.beam_energy, rtol=0.02)]
        if len(differing):
            raise InputError(
                f"beam_energy is {self.beam_energy}, but the file says {differing[0]:.4g} GeV; "
                "leave the parameter out"
            )
        return np.full(len(chunk), self.beam_energy)


def _bin(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.floor((values - limits[0]) / (limits[1] - limits[0]) * BINS)

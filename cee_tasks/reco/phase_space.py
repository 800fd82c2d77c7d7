"""The phase-space image of an event."""

from dataclasses import replace
from typing import Literal

import numpy as np

from recochain.chunk import Chunk
from recochain.errors import ConfigurationError
from recochain.frames import beam_energies, beam_rapidity, known_frame, to_target_frame
from recochain.nuclei import masses_and_charges
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.task import Task, reads, writes
from recochain.values import LARGEST_ENERGY, flags, pdg_codes, require_bounded

Acceptance = Literal["forward", "total"]
BINS = 30
RAPIDITY_RANGE = (-0.5, 1.5)
TRANSVERSE_RANGE = (0.0, 1.5)
# In degrees. The forward limit is the paper's; the reach of the iTOF is assumed.
LARGEST_ANGLE = {"forward": 25.0, "total": 110.0}


class PhaseSpaceBinner(Task):
    """Counts charged primaries in 30 x 30 bins of y / y_beam and pT / m, in the laboratory.

    Particles from recochain's transport say themselves whether they are accepted. Others are
    accepted by their polar angle.
    """

    particles: str = reads(
        "Particle", "pdg", "px", "py", "pz", "primary", optional=["in_forward", "in_total"]
    )
    header: str = reads(EVENT, optional=["beam_energy"])
    image: str = writes("PhaseSpace", per_event=True, image=("float32", (BINS, BINS)))
    beam_energy: float | None = parameter(
        None, "kinetic energy per nucleon, GeV; by default Event.beam_energy", gt=0, lt=200
    )
    acceptance: Acceptance = parameter(
        "total", "forward is the eTOF's, and total adds the TPC and the iTOF"
    )

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        if self.beam_energy is None and "beam_energy" not in inputs[self.header].fields:
            raise ConfigurationError(
                f"{self.label} needs the beam energy, which the file does not give; set "
                "beam_energy, in GeV per nucleon"
            )
        self._frame = known_frame(self.particles, inputs[self.particles])
        is_flagged = f"in_{self.acceptance}" in inputs[self.particles].fields
        tags = {
            "acceptance": self.acceptance,
            "accepted_by": "transport" if is_flagged else "angle",
        }
        return {self.image: replace(self.outputs()[self.image], tags=tags)}

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        particles = chunk[self.particles]
        is_primary = flags(self.particles, particles, "primary")
        pdg = np.where(is_primary, pdg_codes(self.particles, particles), 0)
        mass, charge = masses_and_charges(pdg)
        counted = charge != 0
        # A boost leaves NaN in a resonance of unknown mass.
        has_mass = counted & (mass > 0)
        require_bounded(self.particles, particles, ("px", "py", "pz"), LARGEST_ENERGY, has_mass)
        event, mass = particles.event_index[counted], mass[counted]
        px, py, pz = (particles[name][counted].astype(float) for name in ("px", "py", "pz"))
        beam_energy = beam_energies(chunk[self.header], self.beam_energy)[event]
        pt = np.hypot(px, py)
        transverse_mass = np.hypot(mass, pt)
        pz = to_target_frame(self._frame, beam_energy, pz, np.hypot(transverse_mass, pz))
        if f"in_{self.acceptance}" in particles:
            seen = flags(self.particles, particles, f"in_{self.acceptance}")[counted]
        else:
            seen = np.degrees(np.arctan2(pt, pz)) < LARGEST_ANGLE[self.acceptance]
        row = _bin(np.arcsinh(pz / transverse_mass) / beam_rapidity(beam_energy), RAPIDITY_RANGE)
        column = _bin(pt / mass, TRANSVERSE_RANGE)
        inside = seen & (row >= 0) & (row < BINS) & (column < BINS)
        chunk.count("particles in the image", inside.sum())
        chunk.count("particles accepted but outside the image", (seen & ~inside).sum())
        image = np.zeros((len(chunk), BINS, BINS), np.float32)
        np.add.at(image, (event[inside], row[inside].astype(int), column[inside].astype(int)), 1)
        return {self.image: {"image": image}}


def _bin(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    return np.floor((values - limits[0]) / (limits[1] - limits[0]) * BINS)

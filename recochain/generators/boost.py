"""Moves a generator's particles into the laboratory of a fixed-target experiment."""

from dataclasses import replace

import numpy as np

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.constants import PROTON_MASS
from recochain.errors import refusal
from recochain.generators.fields import MOMENTUM, PLACE
from recochain.nuclei import nucleon_numbers
from recochain.parameters import parameter
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.task import Task, reads
from recochain.values import (
    LARGEST_ENERGY,
    pdg_codes,
    require_bounded,
    widened,
)

_FEWEST_NUCLEONS = 200
_FASTEST_NUCLEON = 100.0
_BOOSTED = dict.fromkeys(("pz", "energy", "z", "t"), "float32")


class BoostToTarget(Task):
    """Boosts `Particle` to the frame where the target is at rest.

    Energies come from each particle's mass and momentum, as in FairRoot. A particle whose mass is
    NaN, such as a resonance that the tables lack, gets NaN and is counted.
    """

    replaces_input = True

    particles: str = reads("Particle")
    check_inputs: bool = parameter(True, "refuse momenta that do not fit the frame and the beam")

    def outputs(self) -> dict[str, Schema]:
        return {self.particles: Schema({})}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        particles = inputs[self.particles]
        Need(("pdg", *MOMENTUM, "mass")).require(self.particles, particles)
        self._frame = frames.known_frame(self.particles, particles)
        self._boosted = particles = widened(particles, _BOOSTED)
        return {self.particles: replace(particles, tags={**particles.tags, "frame": frames.TARGET})}

    def check(self, sample: Chunk) -> None:
        particles = sample[self.particles]
        self._require_momenta(particles)
        sizes = nucleon_numbers(pdg_codes(self.particles, particles))
        if not self.check_inputs or sizes.sum() < _FEWEST_NUCLEONS:
            return
        nuclei, sizes = particles.where(sizes > 0), sizes[sizes > 0]
        pz = nuclei["pz"] / sizes
        p = np.sqrt(sum(nuclei.column(name, float) ** 2 for name in MOMENTUM)) / sizes
        if self._frame == frames.TARGET:
            stated = sample[EVENT].columns.get("beam_energy", [np.nan])[0]
            if np.median(p) > np.fmax(_FASTEST_NUCLEON, 3 * stated):
                raise refusal(f"the nucleons have {np.median(p):.0f} GeV/c", "give --unit MeV")
            if np.average(pz < -0.2, weights=sizes) > 0.3:
                raise refusal("a third of the nucleons fly backwards", "check --frame")
        elif self._frame == frames.NUCLEON_NUCLEON:
            beam_energy = np.median(frames.beam_energies(sample[EVENT], None))
            beam = PROTON_MASS * np.sinh(frames.beam_rapidity(beam_energy) / 2)
            if np.count_nonzero(sizes >= 20) >= 5 and np.median(p[sizes >= 20]) < 0.1 * beam:
                raise refusal("the large fragments are nearly at rest", "give --per-nucleon")
            if not beam / 20 < np.average(p, weights=sizes) < beam * 20:
                raise refusal(
                    f"the nucleons have {np.average(p, weights=sizes):.3g} GeV/c, "
                    f"but each beam has {beam:.3g}",
                    "check --unit, and give --beam-energy in GeV",
                )

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles]
        if self._frame == frames.TARGET:
            return {self.particles: self._changed(particles, {})}
        beam_energy, energy = self._energies(chunk)
        pairs = [("pz", "energy", energy)]
        if all(name in particles for name in PLACE):
            pairs.append(("z", "t", particles["t"]))
        changed = {}
        for space, time, time_like in pairs:
            changed[space] = frames.to_target_frame(
                self._frame, beam_energy, particles[space], time_like
            )
            changed[time] = frames.to_target_frame(
                self._frame, beam_energy, time_like, particles[space]
            )
        return {self.particles: self._changed(particles, changed)}

    def _require_momenta(self, particles: Collection) -> np.ndarray:
        """Returns which particles have a mass. The others may be NaN from an earlier boost."""
        has_mass = ~np.isnan(particles["mass"])
        require_bounded(self.particles, particles, (*MOMENTUM, "mass"), LARGEST_ENERGY, has_mass)
        return has_mass

    def _energies(self, chunk: Chunk) -> tuple[np.ndarray, np.ndarray]:
        """For each particle, the beam's energy and its own."""
        particles = chunk[self.particles]
        if unknown := np.count_nonzero(~self._require_momenta(particles)):
            chunk.count("particles of unknown mass", unknown)
        beam_energy = frames.beam_energies(chunk[EVENT], None)
        energy = np.sqrt(sum(particles.column(name, float) ** 2 for name in (*MOMENTUM, "mass")))
        return beam_energy[particles.event_index], energy

    def _changed(self, particles: Collection, changed: dict[str, np.ndarray]) -> Collection:
        columns, kinds = particles.columns | changed, self._boosted.fields
        return particles.with_columns(
            {name: columns[name].astype(kinds[name].base, copy=False) for name in particles.columns}
        )

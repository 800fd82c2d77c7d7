"""Moves a generator's particles into the laboratory of a fixed-target experiment."""

from dataclasses import replace

import numpy as np

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.constants import PROTON_MASS
from recochain.generators.fields import MOMENTUM, PLACE
from recochain.models.card import refusal
from recochain.nuclei import nucleon_numbers
from recochain.parameters import parameter
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.task import Task, reads

_FEWEST_NUCLEONS = 200
_FASTEST_NUCLEON = 100.0


class BoostToTarget(Task):
    """Boosts `Particle` to the frame where the target is at rest.

    Energies come from each particle's mass and momentum, as in FairRoot.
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
        return {self.particles: replace(particles, tags={**particles.tags, "frame": frames.TARGET})}

    def check(self, sample: Chunk) -> None:
        particles = sample[self.particles]
        sizes = nucleon_numbers(particles["pdg"])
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
            return {self.particles: particles}
        beam_energy = frames.beam_energies(chunk[EVENT], None)[particles.event_index]
        energy = np.sqrt(sum(particles.column(name, float) ** 2 for name in (*MOMENTUM, "mass")))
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
        columns = {
            n: changed.get(n, v).astype(v.dtype, copy=False) for n, v in particles.columns.items()
        }
        return {self.particles: particles.with_columns(columns)}

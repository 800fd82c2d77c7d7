"""Moves a generator's particles into the laboratory of a fixed-target experiment."""

from dataclasses import replace

import numpy as np

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.generators.fields import MOMENTUM, PLACE
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.task import Task, reads


class BoostToTarget(Task):
    """Boosts `Particle` to the frame where the target is at rest.

    Energies come from each particle's mass and momentum, as in FairRoot.
    """

    replaces_input = True

    particles: str = reads("Particle")

    def outputs(self) -> dict[str, Schema]:
        return {self.particles: Schema({})}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        particles = inputs[self.particles]
        Need((*MOMENTUM, "mass")).require(self.particles, particles)
        self._frame = frames.known_frame(self.particles, particles)
        return {self.particles: replace(particles, tags={**particles.tags, "frame": frames.TARGET})}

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

"""Moves a generator's particles into the laboratory of a collider."""

import numpy as np

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.generators.boost import BoostToTarget
from recochain.generators.fields import MOMENTUM, PARTICLE
from recochain.schema import EVENT, Need, Schema, Schemas


class BoostToCollider(BoostToTarget):
    """Boosts `Particle` to the nucleon-nucleon frame, and drops its optional fields."""

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        Need(tuple(PARTICLE)).require(self.particles, inputs[self.particles])
        tags = {**super().connect(inputs)[self.particles].tags, "frame": frames.NUCLEON_NUCLEON}
        return {self.particles: Schema(inputs[self.particles].only(PARTICLE).fields, tags=tags)}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles].only(PARTICLE)
        if self._frame == frames.NUCLEON_NUCLEON:
            return {self.particles: particles}
        beam_energy = frames.beam_energies(chunk[EVENT], None)[particles.event_index]
        energy = np.sqrt(sum(particles.column(name, float) ** 2 for name in (*MOMENTUM, "mass")))
        # Half the beam's rapidity: forward from the projectile's frame, back from the target's.
        sign = -1 if self._frame == frames.TARGET else 1
        pz = frames.to_target_frame(
            frames.NUCLEON_NUCLEON, beam_energy, particles["pz"], sign * energy
        )
        changed = {"pz": pz.astype(particles["pz"].dtype)}
        return {self.particles: particles.with_columns(particles.columns | changed)}

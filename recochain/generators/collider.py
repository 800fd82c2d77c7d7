"""Moves a generator's particles into the laboratory of a collider."""

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.generators.boost import BoostToTarget
from recochain.generators.fields import PARTICLE
from recochain.schema import Need, Schema, Schemas


class BoostToCollider(BoostToTarget):
    """Boosts `Particle` to the nucleon-nucleon frame, and drops its optional fields."""

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        Need(tuple(PARTICLE)).require(self.particles, inputs[self.particles])
        tags = {**super().connect(inputs)[self.particles].tags, "frame": frames.NUCLEON_NUCLEON}
        return {self.particles: Schema(self._boosted.only(PARTICLE).fields, tags=tags)}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles].only(PARTICLE)
        if self._frame == frames.NUCLEON_NUCLEON:
            return {self.particles: self._changed(particles, {})}
        beam_energy, energy = self._energies(chunk)
        # Half the beam's rapidity: forward from the projectile's frame, back from the target's.
        sign = -1 if self._frame == frames.TARGET else 1
        pz = frames.to_target_frame(
            frames.NUCLEON_NUCLEON, beam_energy, particles["pz"], sign * energy
        )
        return {self.particles: self._changed(particles, {"pz": pz})}

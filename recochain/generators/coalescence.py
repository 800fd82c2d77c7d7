"""Joins nucleons into fragments."""

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.generators.fields import MOMENTUM, PARTICLE, PLACE
from recochain.generators.spanning_tree import find_clusters
from recochain.nuclei import PROTON, ion_code, masses_and_charges, nucleon_numbers
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.task import Task, reads


class Coalescence(Task):
    """Nucleons that are near each other in place and momentum, in their pair's frame, are linked,
    and each linked group is a fragment in its ground state.

    Nuclei that are already in the event stay as they are.
    """

    replaces_input = True

    particles: str = reads("Particle", *PARTICLE, *PLACE)
    distance: float = parameter(3.5, "largest distance of a link, fm", ge=0, le=20)
    momentum: float = parameter(0.3, "largest momentum difference of a link, GeV/c", ge=0, le=2)

    def outputs(self) -> dict[str, Schema]:
        return {self.particles: Schema(PARTICLE)}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        return {self.particles: Schema(PARTICLE, tags=inputs[self.particles].tags)}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles]
        is_proton = particles["pdg"] == PROTON
        leader = find_clusters(
            particles.offsets,
            nucleon_numbers(particles["pdg"]) == 1,
            is_proton,
            np.stack([particles[name] for name in (*PLACE, *MOMENTUM, "mass")], dtype=float),
            self.distance,
            self.momentum,
        )
        members = np.bincount(leader, minlength=len(leader))
        is_fragment = members > 1
        protons = np.bincount(leader, is_proton, len(leader))[is_fragment].astype(int)
        columns = {name: particles[name].astype(kind) for name, kind in PARTICLE.items()}
        for name in MOMENTUM:
            columns[name][:] = np.bincount(leader, particles[name], len(leader))
        codes = columns["pdg"][is_fragment] = ion_code(members[is_fragment], protons)
        columns["mass"][is_fragment], columns["charge"][is_fragment] = masses_and_charges(codes)
        chunk.count("fragments", len(codes))
        return {self.particles: particles.with_columns(columns).where(members > 0)}

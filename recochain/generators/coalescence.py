"""Joins nucleons into fragments."""

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.generators.fields import MOMENTUM, PARTICLE, PLACE
from recochain.generators.spanning_tree import find_clusters
from recochain.nuclei import PROTON, ion_code, masses_and_charges, nucleon_numbers
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.task import Task, reads
from recochain.values import (
    LARGEST_ENERGY,
    flags,
    pdg_codes,
    require_bounded,
    require_within,
    whole_numbers,
)

# Every pair is looked at. Two uranium nuclei have 476.
MOST_NUCLEONS = 5000
# A PDG code has three digits for it.
_LARGEST_MASS_NUMBER = 999
# In fm and fm/c: a millimetre.
_FARTHEST_PLACE = 1e12
# In GeV. A generator's nucleons may be off their mass shell, but not by as much.
_NUCLEON_MASSES = (0.1, 10.0)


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
        pdg = pdg_codes(self.particles, particles)
        is_proton = pdg == PROTON
        leader = self._leaders(particles, nucleon_numbers(pdg) == 1, is_proton)
        members = np.bincount(leader, minlength=len(leader))
        if members.max(initial=0) > _LARGEST_MASS_NUMBER:
            raise InputError(
                f"{members.max():,} nucleons join into one fragment, and a PDG code holds "
                f"{_LARGEST_MASS_NUMBER}; give the places in {self.particles} in fm"
            )
        is_fragment = members > 1
        protons = np.bincount(leader, is_proton, len(leader))[is_fragment].astype(int)
        given = particles.columns | {
            "charge": whole_numbers(f"{self.particles}.charge", particles["charge"], np.int16),
            "primary": flags(self.particles, particles, "primary"),
        }
        columns = {name: given[name].astype(kind) for name, kind in PARTICLE.items()}
        for name in MOMENTUM:
            columns[name][:] = np.bincount(leader, particles[name], len(leader))
        codes = columns["pdg"][is_fragment] = ion_code(members[is_fragment], protons)
        columns["mass"][is_fragment], columns["charge"][is_fragment] = masses_and_charges(codes)
        chunk.count("fragments", len(codes))
        return {self.particles: particles.with_columns(columns).where(members > 0)}

    def _leaders(
        self, particles: Collection, is_nucleon: np.ndarray, is_proton: np.ndarray
    ) -> np.ndarray:
        """For each particle, the first member of its fragment."""
        rows, leader = np.flatnonzero(is_nucleon), np.arange(len(particles))
        offsets = np.searchsorted(rows, particles.offsets)
        if (most := np.diff(offsets).max(initial=0)) > MOST_NUCLEONS:
            raise InputError(
                f"an event of {self.particles} has {most:,} nucleons, and the limit is "
                f"{MOST_NUCLEONS:,}; give each collision its own event"
            )
        require_bounded(self.particles, particles, PLACE, _FARTHEST_PLACE, is_nucleon)
        require_bounded(self.particles, particles, MOMENTUM, LARGEST_ENERGY, is_nucleon)
        require_within(f"{self.particles}.mass", particles["mass"], *_NUCLEON_MASSES, is_nucleon)
        fields = (*PLACE, *MOMENTUM, "mass")
        table = np.stack([particles[name][rows] for name in fields], dtype=float)
        first = find_clusters(offsets, is_proton[rows], table, self.distance, self.momentum)
        leader[rows] = rows[first]
        return leader

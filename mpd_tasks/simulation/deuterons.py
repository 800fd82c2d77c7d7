"""Deuterons, for generators that make none."""

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.constants import PROTON_MASS
from recochain.generators.fields import MOMENTUM, PARTICLE
from recochain.nuclei import NEUTRON, PROTON, ion_code, mass_and_charge
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.task import Task, reads
from recochain.values import LARGEST_ENERGY, pdg_codes, require_bounded, widened

_DEUTERON = int(ion_code(2, 1))


class Deuterons(Task):
    """Pairs protons and neutrons at random, and joins the pairs that are near in momentum.

    One partner for each stands for a volume that grows with the number of nucleons, so no
    positions are needed, and d/p hardly depends on centrality.
    """

    replaces_input = True

    particles: str = reads("Particle", *PARTICLE)
    momentum: float = parameter(
        0.6, "largest momentum difference in the pair's frame, GeV/c", ge=0, le=2
    )

    def outputs(self) -> dict[str, Schema]:
        return {self.particles: Schema(PARTICLE)}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._joined = widened(inputs[self.particles], PARTICLE)
        return {self.particles: self._joined}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles]
        pdg = pdg_codes(self.particles, particles)
        is_nucleon = (pdg == PROTON) | (pdg == NEUTRON)
        require_bounded(self.particles, particles, MOMENTUM, LARGEST_ENERGY, is_nucleon)
        protons, neutrons = _paired(particles, chunk.row_keys(particles))
        p = np.stack([particles.column(name, float) for name in MOMENTUM])
        first, second = p[:, protons], p[:, neutrons]
        energies = [np.sqrt(PROTON_MASS**2 + (each**2).sum(0)) for each in (first, second)]
        squared = ((first - second) ** 2).sum(0) - (energies[0] - energies[1]) ** 2
        joined = squared < self.momentum**2
        protons, neutrons = protons[joined], neutrons[joined]
        columns = {name: particles[name].astype(kind) for name, kind in self._joined.fields.items()}
        for name in MOMENTUM:
            columns[name][protons] += columns[name][neutrons]
        columns["pdg"][protons], columns["mass"][protons] = _DEUTERON, mass_and_charge(_DEUTERON)[0]
        stays = np.ones(len(particles), bool)
        stays[neutrons] = False
        chunk.count("deuterons", len(protons))
        return {self.particles: particles.with_columns(columns).where(stays)}


def _paired(particles: Collection, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of as many protons and neutrons as each event has of the rarer, in random order."""
    event, shuffled, places = particles.event_index, [], []
    for code in (PROTON, NEUTRON):
        rows = np.flatnonzero(particles["pdg"] == code)
        shuffled.append(rows[np.lexsort((keys[rows], event[rows]))])
        rank = np.arange(len(rows)) - np.searchsorted(event[rows], event[rows])
        places.append(particles.offsets[event[rows]] + rank)
    _, first, second = np.intersect1d(places[0], places[1], True, return_indices=True)
    return shuffled[0][first], shuffled[1][second]

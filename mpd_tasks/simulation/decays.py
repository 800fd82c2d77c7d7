"""From a generator's particles to those that fly through the detector."""

from dataclasses import replace

import numpy as np

from mpd_tasks.simulation.cascade import LARGEST_FAMILY, ROW, follow
from mpd_tasks.simulation.channels import (
    ELECTRON,
    POSITRON,
    Tables,
    is_unknown_resonance,
    tables_for,
)
from mpd_tasks.simulation.detector import DetectorTask, load_detector
from mpd_tasks.simulation.records import filled, records
from mpd_tasks.simulation.sampling import Sampling, trials_for, weight_tables
from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.constants import CURVATURE
from recochain.errors import ConfigurationError, refusal
from recochain.generators.fields import MOMENTUM
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.task import reads, writes
from recochain.values import LARGEST_ENERGY, pdg_codes, require_bounded

FLIGHT = {"pdg": "int32"} | {name: ROW[name].name for name in ROW.names or () if name != "species"}
_MOST_UNKNOWN = 0.02


class Decays(DetectorTask):
    """Decays, photon conversions and bremsstrahlung.

    Each row of `Flight` starts at (x, y, z) at `time`, and ends after `path`. `real` rows make up
    the event, `weight` is what a row counts for as a track, and `family` is the index in the event
    of the particle that it comes from.
    """

    particles: str = reads("Particle", "pdg", *MOMENTUM)
    flights: str = writes("Flight", **FLIGHT)  # type: ignore[arg-type]
    sampling: Sampling = parameter(
        "enhanced", "plain has no weights, enhanced more fast electrons, enriched is for training"
    )
    check_inputs: bool = parameter(True, "refuse events with many undecayed resonances")

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        if frames.known_frame(self.particles, inputs[self.particles]) != frames.NUCLEON_NUCLEON:
            raise ConfigurationError(
                f"{self.particles} is not in the collider's frame; put BoostToCollider before "
                f"{self.label}"
            )
        detector = load_detector(self.geometry)
        layers = [(layer.radius, layer.radiation) for layer in detector.layers]
        self._layers = np.array(layers, [("radius", float), ("radiation", float)])
        space = {
            "bend": CURVATURE * detector.tesla,
            "tpc_start": detector.tpc.inner_radius,
            "tpc_end": detector.tpc.row_radii[-1],
            "radius": detector.ecal.radius,
            "half_length": detector.ecal.half_length,
        }
        self._space = records({name: [value] for name, value in space.items()})[0]
        self._targets = weight_tables(self.sampling)[0]
        tags = {"sampling": self.sampling, "geometry": detector.hash}
        return {self.flights: replace(self.outputs()[self.flights], tags=tags)}

    def check(self, sample: Chunk) -> None:
        pdg = pdg_codes(self.particles, sample[self.particles])
        unknown = pdg[is_unknown_resonance(pdg)]
        if self.check_inputs and len(unknown) > _MOST_UNKNOWN * len(pdg):
            raise refusal(
                f"{len(unknown) / len(pdg):.0%} of the particles, such as {unknown[0]}, are "
                "short-lived and have no decays here, so would be lost",
                "let the generator decay them",
            )

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles = chunk[self.particles]
        pdg = pdg_codes(self.particles, particles)
        tables, species = tables_for(pdg)
        is_known = ~is_unknown_resonance(pdg)
        require_bounded(self.particles, particles, MOMENTUM, LARGEST_ENERGY, is_known)
        chunk.count("resonances left out", np.count_nonzero(~is_known))
        primaries = np.zeros(len(particles), ROW)
        for name in MOMENTUM:
            primaries[name] = particles[name]
        primaries["species"], primaries["family"] = species, np.arange(len(particles))
        primaries["path"], primaries["real"] = np.inf, True
        rows = self._follow(primaries, chunk.row_keys(particles), is_known * 1.0, tables)
        if self.sampling != "plain":
            rows["weight"][np.isin(rows["species"], (ELECTRON, POSITRON))] = 0
            primaries["real"] = False
            pt = np.hypot(primaries["px"], primaries["py"])
            trials = trials_for(self._targets, pt, primaries["pz"])
            trials *= tables.species["feeds_electrons"][species]
            tried = self._follow(primaries, chunk.row_keys(particles), trials, tables)
            rows = np.concatenate([rows, tried], dtype=ROW)
        event = particles.event_index[rows["family"]]
        # An event's real rows come first, so their random numbers do not depend on the sampling.
        order = np.argsort(event, kind="stable")
        rows["family"] -= particles.offsets[event]
        columns = {name: rows[name][order] for name in FLIGHT if name != "pdg"}
        columns["pdg"] = tables.species["pdg"][rows["species"][order]].astype(np.int32)
        offsets = offsets_from(np.bincount(event, minlength=len(chunk)))
        return {self.flights: Collection(columns, offsets)}

    def _follow(
        self, primaries: np.ndarray, keys: np.ndarray, trials: np.ndarray, tables: Tables
    ) -> np.ndarray:
        detector = self._layers, self._space, np.empty(LARGEST_FAMILY, ROW)
        arguments = primaries, keys, trials, self._targets, *tables, *detector
        return filled(follow, arguments, ROW, 3 * len(primaries))

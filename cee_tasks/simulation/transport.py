"""From a collision's particles to points on the eTOF."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.wall import WallTask
from cee_tasks.simulation.propagation import Tracks, propagate
from cee_tasks.simulation.spectrometer import load_spectrometer
from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.constants import PROTON_MASS
from recochain.errors import ConfigurationError
from recochain.generators.fields import MOMENTUM, PARTICLE
from recochain.nuclei import decay_lengths, masses_and_charges, nucleon_numbers
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.strips.crossings import locate, module_map
from recochain.task import reads, writes
from recochain.values import LARGEST_ENERGY, flags, pdg_codes, require_bounded

# A particle that decays sooner, in cm, is never seen by the TPC.
_SHORTEST_TRACK = 100.0


class Transport(WallTask):
    """Carries charged primaries through the dipole and the material to the wall.

    It adds `in_forward` to `Particle`, for those that reach the wall, and `in_total`, which adds
    those in the TPC and the iTOF. A point's `track` is its particle's index in the event.
    """

    replaces_input = True

    particles: str = reads("Particle", "pdg", *MOMENTUM, "primary", optional=list(PARTICLE))
    points: str = writes(
        "ETofPoint", x="float32", y="float32", z="float32", time="float32", track="int32"
    )
    spectrometer: Path | None = parameter(None, "TOML file of the field, material and thresholds")

    def outputs(self) -> dict[str, Schema]:
        accepted = Schema({"in_forward": "bool", "in_total": "bool"})
        return {self.particles: accepted, **super().outputs()}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        particles, (accepted, points) = inputs[self.particles], self.outputs().values()
        if frames.known_frame(self.particles, particles) != frames.TARGET:
            raise ConfigurationError(
                f"{self.particles} is not in the laboratory; put BoostToTarget before {self.label}"
            )
        self._wall = wall = self.wall_of(self.particles, particles)
        self._spectrometer = load_spectrometer(self.spectrometer)
        self._steps, self._modules = self._spectrometer.steps(wall), module_map(wall)
        return {
            self.particles: replace(particles, fields={**particles.fields, **accepted.fields}),
            self.points: replace(points, tags={"geometry": wall.hash}, attachments={"wall": wall}),
        }

    def conditions(self) -> dict[str, Any]:
        described = hashlib.sha256(self._spectrometer.model_dump_json().encode())
        return {"geometry": self._wall.hash, "spectrometer": described.hexdigest()[:16]}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        particles, limits = chunk[self.particles], self._spectrometer.acceptance
        is_primary = flags(self.particles, particles, "primary")
        pdg = np.where(is_primary, pdg_codes(self.particles, particles), 0)
        (mass, charge), lengths = masses_and_charges(pdg), decay_lengths(pdg)
        flies = (charge != 0) & (lengths > 0)
        require_bounded(self.particles, particles, MOMENTUM, LARGEST_ENERGY, flies)
        px, py, pz = (particles.column(name, float) for name in MOMENTUM)
        lowest = np.where(
            mass < PROTON_MASS,
            limits.lowest_pion_momentum,
            limits.lowest_momentum * np.maximum(nucleon_numbers(pdg), 1),
        )
        pt = np.hypot(px, py)
        is_tracked = flies & (np.hypot(pt, pz) > lowest)
        rows = np.flatnonzero(is_tracked & (pz > 0))
        columns = (px, py, pz, mass, charge, lengths, abs(pdg) == 211, chunk.row_keys(particles))
        owners, points = self._points(Tracks(*(values[rows] for values in columns)))
        event = particles.event_index[rows[owners]]
        points["track"] = (rows[owners] - particles.offsets[event]).astype(np.int32)

        in_forward = np.bincount(rows[owners], minlength=len(particles)) > 0
        angle, (smallest, largest) = np.degrees(np.arctan2(pt, pz)), limits.barrel_angles
        in_barrel = (
            is_tracked & (lengths > _SHORTEST_TRACK) & (angle > smallest) & (angle < largest)
        )
        chunk.count("charged particles", np.count_nonzero(charge))
        chunk.count("points", len(owners))
        accepted = {"in_forward": in_forward, "in_total": in_forward | in_barrel}
        return {
            self.particles: particles.with_columns(particles.columns | accepted),
            self.points: Collection(points, offsets_from(np.bincount(event, minlength=len(chunk)))),
        }

    def _points(self, tracks: Tracks) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Each point's track, and its fields. A plane gives a point where it has a module."""
        planes, target = self._steps.z[self._steps.is_plane], self._wall.target
        x, y, time = propagate(tracks, self._steps, len(planes)).reshape(-1, 3).T.copy()
        x, y = x + np.float32(target[0]), y + np.float32(target[1])
        z = np.tile(planes + target[2], len(tracks.px)).astype(np.float32)
        module, _ = locate(self._modules, *self._wall.swap(x, y), z, time)
        hit = np.flatnonzero((module >= 0) & np.isclose(self._modules.z[module.clip(0)], z))
        return hit // len(planes), {"x": x[hit], "y": y[hit], "z": z[hit], "time": time[hit]}

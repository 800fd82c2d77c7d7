"""One-dimensional cuts on the bands of the species."""

from collections.abc import Mapping
from functools import reduce
from operator import and_
from typing import Literal

import numpy as np
import onnx

from mpd_tasks.graphs.scoring import scoring_graph
from mpd_tasks.reco.bands import Band, Bands
from mpd_tasks.reco.track_columns import TrackColumns
from recochain.errors import InputError
from recochain.models.builder import Value
from recochain.parameters import Parameters, parameter

Detectors = Literal["tpc", "tpc+tof", "tpc+tof+ecal"]
_TABLE_ROWS = 1024


class Windows(Parameters):
    detectors: Detectors = parameter("tpc+tof+ecal", "each must have measured the track")
    tpc_sigmas: float = parameter(2.0, "half width around the electrons' dE/dx", gt=0)
    pion_sigmas: float = parameter(2.0, "half width of the veto around the pions' dE/dx", ge=0)
    tof_sigmas: float = parameter(2.0, "half width around the electrons' TOF beta", gt=0)
    ecal_sigmas: float = parameter(3.0, "half width around their E/p and ECal beta", gt=0)

    def electron_windows(self, bands: Bands) -> dict[str, tuple[Band, float]]:
        """Each measurement that is cut on, with its band and the half width in sigmas."""
        sigmas = {"dedx": self.tpc_sigmas}
        if "tof" in self.detectors:
            sigmas["beta_tof"] = self.tof_sigmas
        if "ecal" in self.detectors:
            sigmas["e_over_p"] = self.ecal_sigmas
            if bands.beta_ecal:
                sigmas["beta_ecal"] = self.ecal_sigmas
        return {role: (self.band(bands, role, "electron"), n) for role, n in sigmas.items()}

    def band(self, bands: Bands, role: str, species: str) -> Band:
        if species not in getattr(bands, role):
            raise InputError(
                f"the {self.detectors} cuts need the band of {species}s in {role}; give enough "
                "tracks with that column, or use fewer detectors, as with --kind cuts-tpc"
            )
        return getattr(bands, role)[species]


def cuts_graph(windows: Windows, bands: Bands, meaning: TrackColumns) -> onnx.ModelProto:
    """The score is 1 for a track that passes, and otherwise 0."""
    accepted = windows.electron_windows(bands)
    vetoed = (
        [(windows.band(bands, "dedx", "pion"), windows.pion_sigmas)] if windows.pion_sigmas else []
    )
    knots = np.concatenate([band.p for band, _ in (*accepted.values(), *vetoed)])
    log_p = np.log(np.geomspace(knots.min(), 2 * knots.max(), _TABLE_ROWS))

    def passes(columns: Mapping[str, Value]) -> Value:
        p = columns[meaning.momentum]
        position = ((p > 0).where(p, 1).op("Log") - log_p[0]) / (log_p[1] - log_p[0]) + 0.5
        row = position.op("Clip", 0, _TABLE_ROWS - 1).astype(np.int64)

        def inside(role: str, band: Band, sigmas: float) -> Value:
            centre, width = band.at(log_p)
            low, high = (
                p.graph.op("Gather", np.exp(centre + n * width), row) for n in (-sigmas, sigmas)
            )
            values = columns[meaning.roles[role]]
            return (values >= low) & (values <= high)

        tests = [inside(role, *window) for role, window in accepted.items()]
        return reduce(and_, tests + [~inside("dedx", *veto) for veto in vetoed]).astype(np.float32)

    inputs = [meaning.momentum, *(meaning.roles[role] for role in accepted)]
    return scoring_graph(list(dict.fromkeys([*inputs, *meaning.cuts])), meaning, passes)

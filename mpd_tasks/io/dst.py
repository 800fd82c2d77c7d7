"""Reads mpdroot's full DST."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property, partial

import numpy as np

from mpd_tasks.io.unpacking import MpdReader, Tracks, first_of_event, positive, require_same_rows
from mpd_tasks.track_fields import NO_TRUTH
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Translation

_TOF_FLAGS = (2, 6)
_JUDGED_EVENTS = 32

_G = "MPDEvent.fGlobalTracks"
_MOMENTUM = (f"{_G}.fPt", f"{_G}.fTheta")
_ORIGIN = tuple(f"{_G}.fFirstPoint{axis}" for axis in "XYZ")
_CLUSTER = tuple(f"EmcCluster.f{axis}" for axis in "XYZ")
_MATCHING = (*_MOMENTUM, f"{_G}.fPhi", *_ORIGIN, *_CLUSTER)
_ALONG_Z = (f"{_G}.fDCAZ", _ORIGIN[2], "MPDEvent.PrimaryVerticesZ")
_LEAVES = {
    "p": _MOMENTUM,
    "n_hits": (f"{_G}.fNofHits",),
    "dedx": (f"{_G}.fdEdXTPC",),
    "beta_tof": (f"{_G}.fTofBeta", f"{_G}.fTofFlag"),
    "beta_ecal": (*_MATCHING, "EmcCluster.fTime"),
    "e_over_p": (*_MATCHING, "EmcCluster.fE"),
    "dca_x": (f"{_G}.fDCAX", "MPDEvent.PrimaryVerticesX", *_ALONG_Z),
    "dca_z": _ALONG_Z,
    "chi2_vertex": ("TpcKalmanTrack.fChi2Vertex",),
    "chi2_fit": (f"{_G}.fChi2",),
    "phi": (f"{_G}.fPhi",),
    "eta": _MOMENTUM,
    "charge": (f"{_G}.fPt",),
    "pdg": (f"{_G}.fID", "MCTrack.fPdgCode"),
    "from_generator": (f"{_G}.fID", "MCTrack.fMotherId"),
}


class FullDst(MpdReader):
    """`Track` from the global tracks of a full DST."""

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        tracks = layout.find(_G)
        if not tracks or group not in (None, tracks) or "fPt" not in tracks.readable:
            return None
        dca_is_a_position = cache(partial(_dca_is_a_position, layout))
        return self.unpack(layout, tracks, _LEAVES, partial(_Tracks, dca_is_a_position))


def _dca_is_a_position(layout: Layout) -> bool:
    """Older releases do not subtract the vertex, and no version number tells them apart.

    But the first point is the one nearest to the beam, so it has nearly that position's z.
    """
    dca, first_point, vertex = filter(None, map(layout.leaf, _ALONG_Z))
    n_events = dca.edges[-1]
    for start in range(0, n_events, _JUDGED_EVENTS):
        block = Block(start, min(start + _JUDGED_EVENTS, n_events))
        require_same_rows(block, dca, first_point)
        apart = block.values(dca) - block.values(first_point)
        shift = np.repeat(first_of_event(block, vertex, np.nan), np.diff(block.offsets(dca)))
        telling = np.isfinite(apart + shift) & (shift != 0)
        if telling.any():
            return bool(np.mean((abs(apart) < abs(apart + shift))[telling]) > 0.5)
    return False


class _Tracks(Tracks):
    origin, cluster = _ORIGIN, _CLUSTER
    cluster_energy, cluster_time = "EmcCluster.fE", "EmcCluster.fTime"

    def __init__(
        self,
        dca_is_a_position: Callable[[], bool],
        options: FullDst,
        leaves: Mapping[str, Leaf],
        block: Block,
    ) -> None:
        super().__init__(options, leaves, block)
        self._dca_is_a_position = dca_is_a_position

    def phi(self) -> np.ndarray:
        return (self._floats(f"{_G}.fPhi") + np.pi) % (2 * np.pi) - np.pi

    def charge(self) -> np.ndarray:
        """A positive fPt means a negative charge."""
        return -np.sign(np.nan_to_num(self._floats(f"{_G}.fPt")))

    def n_hits(self) -> np.ndarray:
        return self._floats(f"{_G}.fNofHits")

    def dedx(self) -> np.ndarray:
        return positive(self._floats(f"{_G}.fdEdXTPC"))

    def beta_tof(self) -> np.ndarray:
        matched = np.isin(self._floats(f"{_G}.fTofFlag"), _TOF_FLAGS)
        return positive(self._floats(f"{_G}.fTofBeta") * matched)

    def dca_x(self) -> np.ndarray:
        return self._from_vertex("X")

    def dca_z(self) -> np.ndarray:
        return self._from_vertex("Z")

    def chi2_vertex(self) -> np.ndarray:
        return self._floats("TpcKalmanTrack.fChi2Vertex")

    def chi2_fit(self) -> np.ndarray:
        return self._floats(f"{_G}.fChi2")

    def pdg(self) -> np.ndarray:
        return self._linked(f"{_G}.fID", "MCTrack.fPdgCode", NO_TRUTH)

    def from_generator(self) -> np.ndarray:
        return self._linked(f"{_G}.fID", "MCTrack.fMotherId", 0) == -1

    @cached_property
    def _pt(self) -> np.ndarray:
        return np.abs(self._floats(f"{_G}.fPt"))

    @cached_property
    def _pz(self) -> np.ndarray:
        return self._pt / np.tan(positive(self._floats(f"{_G}.fTheta")))

    def _from_vertex(self, axis: str) -> np.ndarray:
        path = f"{_G}.fDCA{axis}"
        if not self._dca_is_a_position():
            return self._floats(path)
        return self._floats(path) - self._of_event(f"MPDEvent.PrimaryVertices{axis}", path)

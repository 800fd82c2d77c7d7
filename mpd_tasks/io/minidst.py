"""Reads mpdroot's MiniDst, in the layout of July 2020 and later."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from mpd_tasks.io.unpacking import MpdReader, Tracks, first_of_event, positive
from mpd_tasks.track_fields import DTYPES, ECAL_FIELDS, NO_TRUTH
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Column, Reader, Translation
from recochain.parameters import parameter
from recochain.values import whole_numbers

_NO_VERTEX = -999
_CHI2_OVERFLOW = 65535
_BETA_STEPS = 20000

_MOMENTUM = tuple(f"Track.fGMomentum{axis}" for axis in "XYZ")
_ORIGIN = tuple(f"Track.fOrigin{axis}" for axis in "XYZ")
_CLUSTER = tuple(f"BECalCluster.f{axis}" for axis in "XYZ")
_STORED_LINK = "Track.fBECalClusterIndex"
_MATCHING = (*_MOMENTUM, *_ORIGIN, "Track.fNHits", *_CLUSTER)
_LEAVES = {
    "p": _MOMENTUM,
    "n_hits": ("Track.fNHits",),
    "dedx": ("Track.fDedx",),
    "beta_tof": ("Track.fBTofPidTraitsIndex", "BTofPidTraits.fBTofBeta"),
    "beta_ecal": (*_MATCHING, "BECalCluster.fTime"),
    "e_over_p": (*_MATCHING, "BECalCluster.fEnergy"),
    "dca_x": ("Track.fOriginX", "Event.fPrimaryVertexX"),
    "dca_z": ("Track.fOriginZ", "Event.fPrimaryVertexZ"),
    "chi2_fit": ("Track.fChi2",),
    "chi2_overflow": ("Track.fChi2",),
    "phi": _MOMENTUM,
    "eta": _MOMENTUM,
    "charge": ("Track.fNHits",),
    "pdg": ("Track.fMcTrackId", "McTrack.fPdgId"),
    "from_generator": ("Track.fMcTrackId", "McTrack.fIsFromGen"),
}


class MiniDst(MpdReader):
    """`Track` from a MiniDst."""

    dtypes: ClassVar[Mapping[str, Any]] = DTYPES | {"chi2_overflow": "bool"}

    ecal_match: Literal["geometry", "stored"] = parameter(
        "geometry", "the stored link is made from Monte Carlo truth, which real data lacks"
    )

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        tracks = layout.find("Track")
        if not tracks or group not in (None, tracks) or not layout.leaf(_MOMENTUM[0]):
            return None
        link = (_STORED_LINK,) if self.ecal_match == "stored" else ()
        needs = {name: paths + link * (name in ECAL_FIELDS) for name, paths in _LEAVES.items()}
        found = self.unpack(layout, tracks, needs, _Tracks)
        found.tags = {"ecal_match": self.ecal_match}
        return found


class MiniDstEvents(Reader):
    """`Event` from McEvent, since the converter leaves the numbers in Event at zero."""

    collection = "Event"

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        members = {
            "run": ("fRunId", 0),
            "number": ("fEventId", 0),
            "b": ("fImpactParameter", np.nan),
        }

        def first(leaf: Leaf, otherwise: float) -> Column:
            def values(block: Block) -> np.ndarray:
                found = first_of_event(block, leaf, otherwise)
                return found if np.isnan(otherwise) else whole_numbers(leaf.name, found, np.int64)

            return Column(float, (leaf,), values)

        columns = {
            name: first(leaf, otherwise)
            for name, (member, otherwise) in members.items()
            if (leaf := layout.leaf(f"McEvent.{member}"))
        }
        return Translation("McEvent", columns, per_event=True) if columns else None


class _Tracks(Tracks):
    origin, cluster = _ORIGIN, _CLUSTER
    cluster_energy, cluster_time = "BECalCluster.fEnergy", "BECalCluster.fTime"

    def phi(self) -> np.ndarray:
        return np.arctan2(self._floats(_MOMENTUM[1]), self._floats(_MOMENTUM[0]))

    def n_hits(self) -> np.ndarray:
        return np.abs(self._floats("Track.fNHits"))

    def charge(self) -> np.ndarray:
        return np.sign(self._floats("Track.fNHits"))

    def dedx(self) -> np.ndarray:
        return positive(self._floats("Track.fDedx"))

    def chi2_fit(self) -> np.ndarray:
        return self._floats("Track.fChi2") / 1000

    def chi2_overflow(self) -> np.ndarray:
        return self._floats("Track.fChi2") == _CHI2_OVERFLOW

    def dca_x(self) -> np.ndarray:
        return self._from_vertex("X")

    def dca_z(self) -> np.ndarray:
        return self._from_vertex("Z")

    def beta_tof(self) -> np.ndarray:
        steps = self._linked("Track.fBTofPidTraitsIndex", "BTofPidTraits.fBTofBeta", np.nan)
        return positive(steps) / _BETA_STEPS

    def pdg(self) -> np.ndarray:
        return self._linked("Track.fMcTrackId", "McTrack.fPdgId", NO_TRUTH)

    def from_generator(self) -> np.ndarray:
        return self._linked("Track.fMcTrackId", "McTrack.fIsFromGen", False)

    @cached_property
    def _pt(self) -> np.ndarray:
        return np.hypot(self._floats(_MOMENTUM[0]), self._floats(_MOMENTUM[1]))

    @cached_property
    def _pz(self) -> np.ndarray:
        return self._floats(_MOMENTUM[2])

    def _from_vertex(self, axis: str) -> np.ndarray:
        origin = f"Track.fOrigin{axis}"
        vertex = self._of_event(f"Event.fPrimaryVertex{axis}", origin)
        return self._floats(origin) - np.where(vertex == _NO_VERTEX, np.nan, vertex)

    def _stored_clusters(self) -> np.ndarray | None:
        is_stored = self._options.ecal_match == "stored"
        return self._rows(_STORED_LINK, _CLUSTER[0]) if is_stored else None

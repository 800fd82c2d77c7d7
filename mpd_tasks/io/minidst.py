"""Reads mpdroot's MiniDst, in the layout of July 2020 and later."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from mpd_tasks.track_fields import DTYPES, ECAL_FIELDS, NO_TRUTH
from recochain.constants import CURVATURE, LIGHT_SPEED
from recochain.errors import InputError
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Column, Reader, Translation
from recochain.parameters import parameter

_NO_VERTEX = -999
_CHI2_OVERFLOW = 65535
_BETA_STEPS = 20000

_MOMENTUM = tuple(f"Track.fGMomentum{axis}" for axis in "XYZ")
_ORIGIN = tuple(f"Track.fOrigin{axis}" for axis in "XYZ")
_CLUSTER = tuple(f"BECalCluster.f{axis}" for axis in "XYZ")
_STORED_LINK = "Track.fBECalClusterIndex"
_MATCHING = (*_MOMENTUM, *_ORIGIN, "Track.fNHits", *_CLUSTER)
# Each field is a method of _Tracks, and is offered when the file has these leaves.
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


class MiniDst(Reader):
    """`Track` from a MiniDst."""

    collection = "Track"
    dtypes: ClassVar[Mapping[str, Any]] = DTYPES | {"chi2_overflow": "bool"}

    ecal_match: Literal["geometry", "stored"] = parameter(
        "geometry", "the stored link is made from Monte Carlo truth, which real data lacks"
    )
    ecal_scale: float = parameter(0.324, "visible over true energy in the ECal", gt=0)
    field: float = parameter(
        0.5, "along z, in tesla; the file's own value is never filled", ge=-2, le=2
    )

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        tracks = layout.find("Track")
        if not tracks or group not in (None, tracks) or not layout.leaf(_MOMENTUM[0]):
            return None
        link = (_STORED_LINK,) if self.ecal_match == "stored" else ()
        needs = {name: paths + link * (name in ECAL_FIELDS) for name, paths in _LEAVES.items()}
        paths = {path for paths in needs.values() for path in paths}
        leaves = {path: leaf for path in paths if (leaf := layout.leaf(path)) and leaf.type}

        def decoder(block: Block) -> _Tracks:
            return _Tracks(self, leaves, block)

        def decoded(name: str) -> Callable[[Block], np.ndarray]:
            return lambda block: getattr(block.once(decoder), name)()

        columns = {
            name: Column(self.dtypes[name], tuple(leaves[path] for path in paths), decoded(name))
            for name, paths in needs.items()
            if leaves.keys() >= set(paths)
        }
        packed = Translation.of(tracks).columns
        tags = {"ecal_match": self.ecal_match}
        return Translation("Track", columns | packed, tags=tags, aliases=frozenset(packed))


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
            return Column(float, (leaf,), lambda block: _first_of_event(block, leaf, otherwise))

        columns = {
            name: first(leaf, otherwise)
            for name, (member, otherwise) in members.items()
            if (leaf := layout.leaf(f"McEvent.{member}"))
        }
        return Translation("McEvent", columns, per_event=True) if columns else None


def _first_of_event(block: Block, leaf: Leaf, otherwise: float) -> np.ndarray:
    values, offsets = block.values(leaf), block.offsets(leaf)
    return _picked(values, np.where(np.diff(offsets) > 0, offsets[:-1], -1), otherwise)


def _picked(values: np.ndarray, rows: np.ndarray, otherwise: float) -> np.ndarray:
    """Row -1 means no link, and it picks the value put at the end for that purpose."""
    return np.append(values, otherwise)[rows]


class _Tracks:
    """Unpacks one block of entries."""

    def __init__(self, options: MiniDst, leaves: Mapping[str, Leaf], block: Block) -> None:
        self._options, self._leaves, self._block = options, leaves, block

    def p(self) -> np.ndarray:
        return np.hypot(self._pt, self._floats(_MOMENTUM[2]))

    def phi(self) -> np.ndarray:
        return np.arctan2(self._floats(_MOMENTUM[1]), self._floats(_MOMENTUM[0]))

    def eta(self) -> np.ndarray:
        return np.arcsinh(_ratio(self._floats(_MOMENTUM[2]), self._pt))

    def n_hits(self) -> np.ndarray:
        return np.abs(self._floats("Track.fNHits"))

    def charge(self) -> np.ndarray:
        return np.sign(self._floats("Track.fNHits"))

    def dedx(self) -> np.ndarray:
        return _positive(self._floats("Track.fDedx"))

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
        return _positive(steps) / _BETA_STEPS

    def e_over_p(self) -> np.ndarray:
        visible = _picked(self._floats("BECalCluster.fEnergy"), self._ecal[0], np.nan)
        return _ratio(visible / self._options.ecal_scale, self.p())

    def beta_ecal(self) -> np.ndarray:
        rows, lengths = self._ecal
        time = _picked(self._floats("BECalCluster.fTime"), rows, np.nan)
        return _ratio(lengths, LIGHT_SPEED * time)

    def pdg(self) -> np.ndarray:
        return self._linked("Track.fMcTrackId", "McTrack.fPdgId", NO_TRUTH)

    def from_generator(self) -> np.ndarray:
        return self._linked("Track.fMcTrackId", "McTrack.fIsFromGen", False)

    def _floats(self, path: str) -> np.ndarray:
        """Wide enough for arithmetic on the packed integers."""
        return self._block.values(self._leaves[path], np.float64)

    def _offsets(self, path: str) -> np.ndarray:
        return self._block.offsets(self._leaves[path])

    @cached_property
    def _pt(self) -> np.ndarray:
        return np.hypot(self._floats(_MOMENTUM[0]), self._floats(_MOMENTUM[1]))

    def _from_vertex(self, axis: str) -> np.ndarray:
        origin = self._floats(f"Track.fOrigin{axis}")
        vertex = _first_of_event(self._block, self._leaves[f"Event.fPrimaryVertex{axis}"], np.nan)
        vertex = np.where(vertex == _NO_VERTEX, np.nan, vertex)
        return origin - np.repeat(vertex, np.diff(self._offsets(f"Track.fOrigin{axis}")))

    def _rows(self, index_path: str, target_path: str) -> np.ndarray:
        """An index within the event, as a row of the whole block; -1 stays -1."""
        index = self._floats(index_path).astype(np.int64)
        counts, offsets = np.diff(self._offsets(index_path)), self._offsets(target_path)
        rows = index + np.repeat(offsets[:-1], counts)
        if (rows >= np.repeat(offsets[1:], counts))[index >= 0].any():
            raise InputError(
                f"{index_path} points past the end of {target_path.partition('.')[0]}; "
                "the file is inconsistent, so convert it again"
            )
        return np.where(index >= 0, rows, -1)

    def _linked(self, index_path: str, target_path: str, otherwise: float) -> np.ndarray:
        values = self._floats(target_path)
        return _picked(values, self._rows(index_path, target_path), otherwise)

    @cached_property
    def _ecal(self) -> tuple[np.ndarray, np.ndarray]:
        """Each track's cluster, and the length of its path there."""
        from mpd_tasks.io import ecal_match  # loads numba

        field, pt = self._options.field, self._pt
        x, y, z = map(self._floats, _ORIGIN)
        helices = ecal_match.Helices(
            x,
            y,
            z,
            self.phi(),
            pt / (CURVATURE * max(abs(field), 1e-6)),
            -self.charge() * np.copysign(1, field),
            pt,
            _ratio(self._floats(_MOMENTUM[2]), pt),
        )
        clusters = ecal_match.Clusters(*map(self._floats, _CLUSTER))
        if self._options.ecal_match == "stored":
            rows = self._rows(_STORED_LINK, _CLUSTER[0])
        else:
            offsets = self._offsets(_ORIGIN[0]), self._offsets(_CLUSTER[0])
            rows = ecal_match.nearest_clusters(helices, offsets[0], clusters, offsets[1])
            matched = np.count_nonzero(rows >= 0)
            if matched < len(rows) / 2:
                mirrored = helices._replace(turn=-helices.turn)
                other = ecal_match.nearest_clusters(mirrored, offsets[0], clusters, offsets[1])
                if np.count_nonzero(other >= 0) > 2 * matched + 30:
                    raise InputError(
                        "the tracks reach the ECal's clusters only in the opposite field; "
                        f"use --set MiniDst.field={-field}"
                    )
        return rows, ecal_match.path_lengths(helices, clusters, rows)


def _positive(values: np.ndarray) -> np.ndarray:
    """The converter writes 0 where there is no measurement."""
    return np.where(values > 0, values, np.nan)


def _ratio(values: np.ndarray, positive: np.ndarray) -> np.ndarray:
    return values / _positive(positive)

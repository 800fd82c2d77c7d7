"""What the readers of mpdroot's two formats share: links between branches, and the ECal."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mpd_tasks.track_fields import DTYPES
from recochain.constants import CURVATURE, LIGHT_SPEED
from recochain.errors import InputError
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Column, Reader, Translation
from recochain.parameters import parameter
from recochain.values import whole_numbers

# Matching looks at every pair of a track and a cluster. A central collision has a few million.
MOST_ECAL_PAIRS = 100_000_000
# No measurement is as large, and dividing by it would give a plausible zero.
_LARGEST_MEASURED = 1e20


class MpdReader(Reader):
    collection = "Track"
    dtypes: ClassVar[Mapping[str, Any]] = DTYPES

    ecal_scale: float = parameter(0.324, "visible over true energy in the ECal", gt=0)
    field: float = parameter(
        0.5, "along z, in tesla; the file's own value is never filled", ge=-2, le=2
    )

    def unpack(
        self,
        layout: Layout,
        tracks: Group,
        needs: Mapping[str, Sequence[str]],
        unpacker: Callable[[Any, Mapping[str, Leaf], Block], "Tracks"],
    ) -> Translation:
        """Each field is a method of the unpacker, and is offered when the file has its leaves."""
        paths = {path for paths in needs.values() for path in paths}
        leaves = {path: leaf for path in paths if (leaf := layout.leaf(path)) and leaf.type}

        def decoder(block: Block) -> Tracks:
            return unpacker(self, leaves, block)

        def decoded(name: str) -> Callable[[Block], np.ndarray]:
            def values(block: Block) -> np.ndarray:
                with np.errstate(over="ignore"):  # a quotient may be absurd, too
                    found = getattr(block.once(decoder), name)()
                if np.dtype(self.dtypes[name]).kind == "f":
                    return _measured(found)
                kind = np.int8 if self.dtypes[name] == "bool" else self.dtypes[name]
                return whole_numbers(needs[name][-1], found, kind)

            return values

        columns = {
            name: Column(self.dtypes[name], tuple(leaves[path] for path in paths), decoded(name))
            for name, paths in needs.items()
            if leaves.keys() >= set(paths)
        }
        packed = Translation.of(tracks).columns
        return Translation(tracks.name, columns | packed, aliases=frozenset(packed))


class Tracks(ABC):
    """Unpacks one block of entries. The class variables are paths of leaves."""

    origin: ClassVar[tuple[str, ...]]
    cluster: ClassVar[tuple[str, ...]]
    cluster_energy: ClassVar[str]
    cluster_time: ClassVar[str]

    def __init__(self, options: Any, leaves: Mapping[str, Leaf], block: Block) -> None:
        self._options, self._leaves, self._block = options, leaves, block
        self._read: dict[str, np.ndarray] = {}
        self._first_of_branch: dict[str, Leaf] = {}

    @abstractmethod
    def phi(self) -> np.ndarray: ...

    @abstractmethod
    def charge(self) -> np.ndarray: ...

    def p(self) -> np.ndarray:
        return np.hypot(self._pt, self._pz)

    def eta(self) -> np.ndarray:
        return np.arcsinh(self._pz / positive(self._pt))

    def e_over_p(self) -> np.ndarray:
        visible = picked(self._floats(self.cluster_energy), self._ecal[0], np.nan)
        return visible / self._options.ecal_scale / positive(self.p())

    def beta_ecal(self) -> np.ndarray:
        rows, lengths = self._ecal
        time = picked(self._floats(self.cluster_time), rows, np.nan)
        return lengths / positive(LIGHT_SPEED * time)

    @cached_property
    @abstractmethod
    def _pt(self) -> np.ndarray: ...

    @cached_property
    @abstractmethod
    def _pz(self) -> np.ndarray: ...

    def _stored_clusters(self) -> np.ndarray | None:
        """Each track's cluster by the file's link; None to match by geometry."""
        return None

    def _floats(self, path: str) -> np.ndarray:
        """Wide enough for arithmetic on the packed integers."""
        if path not in self._read:
            self._read[path] = _measured(self._stored(path))
        return self._read[path]

    def _stored(self, path: str) -> np.ndarray:
        leaf = self._leaves[path]
        values = self._block.values(leaf, np.float64)
        first = self._first_of_branch.setdefault(path.rpartition(".")[0], leaf)
        require_same_rows(self._block, leaf, first)
        return values

    def _offsets(self, path: str) -> np.ndarray:
        return self._block.offsets(self._leaves[path])

    def _of_event(self, path: str, track_path: str) -> np.ndarray:
        """For each track, the first value in its event."""
        values = _measured(first_of_event(self._block, self._leaves[path], np.nan))
        return np.repeat(values, np.diff(self._offsets(track_path)))

    def _rows(self, index_path: str, target_path: str) -> np.ndarray:
        """An index within the event, as a row of the whole block. A negative one gives -1."""
        index = whole_numbers(index_path, self._stored(index_path), np.int32)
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
        return picked(values, self._rows(index_path, target_path), otherwise)

    @cached_property
    def _ecal(self) -> tuple[np.ndarray, np.ndarray]:
        """Each track's cluster, and the length of its path there."""
        from mpd_tasks.io import ecal_match  # loads numba

        field, pt = self._options.field, self._pt
        x, y, z = map(self._floats, self.origin)
        radius = pt / (CURVATURE * max(abs(field), 1e-6))
        turn = -self.charge() * np.copysign(1, field)
        helices = ecal_match.Helices(x, y, z, self.phi(), radius, turn, pt, self._pz / positive(pt))
        clusters = ecal_match.Clusters(*map(self._floats, self.cluster))
        if (rows := self._stored_clusters()) is None:
            offsets = self._offsets(self.origin[0]), self._offsets(self.cluster[0])
            self._require_few_pairs(*map(np.diff, offsets))
            rows = ecal_match.nearest_clusters(helices, offsets[0], clusters, offsets[1])
            matched = np.count_nonzero(rows >= 0)
            if matched < len(rows) / 2:
                mirrored = helices._replace(turn=-turn)
                other = ecal_match.nearest_clusters(mirrored, offsets[0], clusters, offsets[1])
                if np.count_nonzero(other >= 0) > 2 * matched + 30:
                    raise InputError(
                        "the tracks reach the ECal's clusters only in the opposite field; "
                        f"use --set {type(self._options).__name__}.field={-field}"
                    )
        return rows, ecal_match.path_lengths(helices, clusters, rows)

    def _require_few_pairs(self, tracks: np.ndarray, clusters: np.ndarray) -> None:
        for event in np.flatnonzero(tracks.astype(np.int64) * clusters > MOST_ECAL_PAIRS):
            raise InputError(
                f"entry {self._block.start + event} has {tracks[event]:,} tracks and "
                f"{clusters[event]:,} ECal clusters, and the limit is {MOST_ECAL_PAIRS:,} pairs; "
                "give each collision its own entry"
            )


def require_same_rows(block: Block, leaf: Leaf, other: Leaf) -> None:
    """A tree that was written anew need not give a branch's leaves one counter."""
    if not np.array_equal(block.offsets(leaf), block.offsets(other)):
        raise InputError(
            f"{leaf.name} and {other.name} differ in rows per event; the file is inconsistent, "
            "so convert it again"
        )


def first_of_event(block: Block, leaf: Leaf, otherwise: float) -> np.ndarray:
    values, offsets = block.values(leaf), block.offsets(leaf)
    return picked(values, np.where(np.diff(offsets) > 0, offsets[:-1], -1), otherwise)


def picked(values: np.ndarray, rows: np.ndarray, otherwise: float) -> np.ndarray:
    """Row -1 means no link, and it picks the value put at the end for that purpose."""
    return np.append(values, otherwise)[rows]


def _measured(values: np.ndarray) -> np.ndarray:
    """Infinite and absurd values count as missing."""
    absurd = abs(values) > _LARGEST_MEASURED
    return np.where(absurd, np.nan, values) if absurd.any() else values


def positive(values: np.ndarray) -> np.ndarray:
    """mpdroot writes 0 where there is no measurement."""
    return np.where(values > 0, values, np.nan)

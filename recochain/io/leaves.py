"""One numeric column of a TTree or an RNTuple, read as flat values plus offsets."""

import re
from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np
import uproot

from recochain import limits
from recochain.collection import offsets_from
from recochain.errors import CorruptInput, InputError, RecochainError, one_line

# ROOT files are zlib by default, and libdeflate inflates them about twice as fast. Uproot's
# documented switch, ZLIB.library, reaches only its compressor.
uproot.compression._decompress_ZLIB.library = "deflate"

# Uproot's array() costs a millisecond a call, so small baskets are read together.
_BLOCK_BYTES = 2**20
# A block of up to this many bytes for each row of the largest event is unpacked without asking.
_HARMLESS_ROW_BYTES = 32
# Assumed for a row of unsplit objects, whose size the file does not state.
_OBJECT_BYTES = 256
# TBranchElement's types of a TClonesArray and of an STL container.
_SPLIT_COLLECTIONS = (3, 4)

Values = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class LeafType:
    dtype: np.dtype
    jagged: bool


def type_of(form: Any) -> LeafType | None:
    """The type of numbers, or of lists of numbers; None for anything else."""
    jagged = isinstance(form, ak.forms.ListOffsetForm | ak.forms.ListForm)
    if form.parameter("__array__"):
        return None
    content, shape = form.content if jagged else form, []
    while isinstance(content, ak.forms.RegularForm):
        shape.append(content.size)
        content = content.content
    if not isinstance(content, ak.forms.NumpyForm):
        return None
    return LeafType(np.dtype((content.primitive, (*shape, *content.inner_shape))), jagged)


def members(form: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each innermost member of a possibly nested record, with its form."""
    if not form.fields:
        yield path, form
    for name in form.fields:
        if isinstance(form, ak.forms.RecordForm):
            yield from members(form.content(name), (*path, name))
        else:
            for inner, content in members(form.content, path):
                if inner[len(path)] == name:
                    yield inner, form.copy(content=content)


class Leaf(ABC):
    """Reads whole compressed blocks and keeps the last, so none is decompressed twice."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._last: tuple[int, Values] | None = None

    @cached_property
    @abstractmethod
    def type(self) -> LeafType | None:
        """None when the leaf is not numbers that uproot can read."""

    @cached_property
    @abstractmethod
    def edges(self) -> Sequence[int]:
        """The first entry of each block, then the number of entries."""

    @property
    def is_list(self) -> bool:
        return self.type is not None and self.type.jagged

    @property
    @abstractmethod
    def n_bytes(self) -> int:
        """The uncompressed size."""

    @abstractmethod
    def _read_block(self, index: int) -> Values: ...

    def _block_bytes(self, index: int) -> int:
        """The unpacked size. It is 0 where that is harmless, or costly to find."""
        return 0

    def _foreseen_rows(self, index: int) -> np.ndarray:
        """The rows of each event, or only their mean, with as little unpacking as can be."""
        return np.empty(0, int)

    def read(self, start: int, stop: int, dtype: Any = None) -> Values:
        assert self.type is not None
        values, counts = [np.empty(0, self.type.dtype)] if start == stop else [], [np.empty(0, int)]
        blocks = range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, stop))
        for index in blocks if start < stop else ():
            if self._last is None or self._last[0] != index:
                self._last = index, self._checked_block(index)
            content, offsets = self._last[1]
            first = max(start - self.edges[index], 0)
            last = min(stop, self.edges[index + 1]) - self.edges[index]
            if offsets is None:
                values.append(content[first:last])
            else:
                values.append(content[offsets[first] : offsets[last]])
                counts.append(np.diff(offsets[first : last + 1]))
        # One pass joins the blocks, swaps the bytes and converts the type.
        flat = np.concatenate(values, dtype=dtype or self.type.dtype.base, casting="unsafe")
        return flat, offsets_from(np.concatenate(counts)) if self.type.jagged else None

    def _checked_block(self, index: int) -> Values:
        try:
            return self._limited_block(index)
        except (RecochainError, MemoryError):
            raise
        except Exception as error:  # uproot and its decompressors have no one type of error
            damage = CorruptInput(
                f"{self.name} is damaged ({one_line(error)}); copy or write the file again"
            )
            damage.entries = self.edges[index], self.edges[index + 1]
            raise damage from error

    def _limited_block(self, index: int) -> Values:
        n_bytes = self._block_bytes(index)
        if n_bytes > _harmless_bytes() and self.is_list:
            self._require_small_events(index, self._foreseen_rows(index))
        if n_bytes > limits.BLOCK_BYTES:
            raise InputError(
                f"{self.name} has a block of over {limits.in_megabytes(limits.BLOCK_BYTES)}; write "
                "the file with fewer events in each cluster or row group"
            )
        values, offsets = self._read_block(index)
        if offsets is not None and len(values) > limits.EVENT_ROWS:
            self._require_small_events(index, np.diff(offsets))
        return values, offsets

    def _require_small_events(self, index: int, rows: np.ndarray) -> None:
        if rows.max(initial=0) > limits.EVENT_ROWS:
            start, stop = self.edges[index : index + 2]
            is_known = len(rows) == stop - start
            where = start + rows.argmax() if is_known else f"{start} or one up to {stop - 1}"
            raise InputError(
                f"{self.name} has over {limits.EVENT_ROWS:,} rows in entry {where}; check that an "
                "entry is one event, and write the file without it or with it split"
            )


class TreeLeaf(Leaf):
    """A branch, or one member of the objects in it."""

    def __init__(self, name: str, branch: Any, member: tuple[str, ...] = ()) -> None:
        super().__init__(name)
        self.branch, self.member = branch, member

    @cached_property
    def type(self) -> LeafType | None:
        if self.branch.tree.num_entries and not self.branch.num_entries:
            return None  # switched off by the program that wrote the file
        form = branch_form(self.branch)
        return None if form is None else type_of(dict(members(form)).get(self.member, form))

    @property
    def n_bytes(self) -> int:
        embedded = sum(basket.data.nbytes for basket in self.branch.embedded_baskets)
        return int(self.branch.member("fTotBytes")) + embedded

    @cached_property
    def _stored_dtype(self) -> np.dtype | None:
        """Set for local baskets of bare numbers, which are read three times as fast directly."""
        layout = self.branch.interpretation
        if isinstance(layout, uproot.AsJagged) and layout.header_bytes == 0:
            layout = layout.content
        is_plain = type(layout) is uproot.AsDtype and not self.member
        return layout.from_dtype if is_plain and self._is_local else None

    @property
    def _is_local(self) -> bool:
        return "://" not in str(self.branch.file.file_path)

    @cached_property
    def _may_swell(self) -> bool:
        """Whether a basket's size is worth a read of its key, which is slow over a network."""
        if 0 < _stated_most_rows(self.branch) <= limits.EVENT_ROWS:
            return False
        gain = self.branch.member("fTotBytes") - self.branch.member("fZipBytes")
        largest = max(self.branch.member("fBasketBytes"), default=0) + gain
        return self.is_list and self._is_local and largest > _harmless_bytes()

    @cached_property
    def _basket_edges(self) -> list[int]:
        return list(map(int, self.branch.entry_offsets))

    def _baskets(self, index: int) -> range:
        return range(*(bisect_left(self._basket_edges, e) for e in self.edges[index : index + 2]))

    def _block_bytes(self, index: int) -> int:
        if not self._may_swell:
            return 0
        return sum(map(self._basket_bytes, self._baskets(index)))

    def _basket_bytes(self, number: int) -> int:
        # A basket that is stored inside the tree states its capacity.
        if number >= self.branch.num_baskets - len(self.branch.embedded_baskets):
            return self.branch.basket(number).data.nbytes
        return self.branch.basket_uncompressed_bytes(number)

    def _foreseen_rows(self, index: int) -> np.ndarray:
        start, stop = self.edges[index : index + 2]
        if (counter := _counter_of(self.branch)) is not None:
            # Uproot takes a split collection's own branch for the group of its members.
            layout = uproot.AsDtype(">i4") if len(counter.branches) else counter.interpretation
            if type(layout) is uproot.AsDtype and layout.from_dtype.kind in "iu":
                return counter.array(layout, start, stop, library="np")
        layout = self.branch.interpretation
        row_bytes = getattr(getattr(layout, "content", None), "itemsize", _OBJECT_BYTES)
        # Generous for what an entry has beside its rows.
        spare = _OBJECT_BYTES
        mean = (self._block_bytes(index) // (stop - start) - spare) // row_bytes
        if mean > limits.EVENT_ROWS:
            return np.array([mean])
        offsets = (self.branch.basket(i).byte_offsets for i in self._baskets(index))
        sizes = [[0] if each is None else np.diff(each) for each in offsets]
        return (np.concatenate(sizes) - spare) // row_bytes

    @cached_property
    def edges(self) -> Sequence[int]:
        if self._stored_dtype is not None:
            return self._basket_edges
        edges = sorted(set(self._basket_edges))
        entries = _BLOCK_BYTES * edges[-1] / max(self.n_bytes, 1)
        kept = [0]
        for edge in edges[1:]:
            if edge - kept[-1] >= entries or edge == edges[-1]:
                kept.append(edge)
        return kept

    def _read_block(self, index: int) -> Values:
        stored = self._stored_dtype
        if stored is None:
            array = self.branch.array(
                entry_start=self.edges[index], entry_stop=self.edges[index + 1]
            )
            return _flattened(array[self.member] if self.member else array, self.type)
        basket = self.branch.basket(index)
        values = basket.data.view(stored.base).reshape(-1, *stored.shape)
        if self.type and not self.type.jagged:
            return values, None
        if basket.byte_offsets is None:
            return values, offsets_from(basket.counts)
        return values, basket.byte_offsets // stored.itemsize


class NTupleLeaf(Leaf):
    def __init__(self, name: str, ntuple: Any, form: Any) -> None:
        super().__init__(name)
        self._ntuple, self._form = ntuple, form

    @cached_property
    def type(self) -> LeafType | None:
        return type_of(self._form)

    @cached_property
    def edges(self) -> Sequence[int]:
        firsts = [int(cluster.num_first_entry) for cluster in self._ntuple.cluster_summaries]
        return [*firsts, self._ntuple.num_entries]

    @property
    def n_bytes(self) -> int:
        # The first cluster stands for all; it is about to be read anyway.
        if not self.edges[-1]:
            return 0
        return self.read(0, self.edges[1])[0].nbytes * self.edges[-1] // max(self.edges[1], 1)

    def _block_bytes(self, index: int) -> int:
        assert self.type is not None
        form = self._form
        while not form.is_numpy:
            form = form.content
        links, column = self._ntuple.page_link_list[index], _column_of(form)
        pages = links[column].pages if column is not None and column < len(links) else []
        return sum(page.num_elements for page in pages) * self.type.dtype.base.itemsize

    def _foreseen_rows(self, index: int) -> np.ndarray:
        column = _column_of(self._form)
        layout = self._ntuple.get_field_metadata(column)
        return np.diff(self._ntuple.read_cluster_pages(index, column, layout), prepend=0)

    def _read_block(self, index: int) -> Values:
        start, stop = self.edges[index : index + 2]
        array = self._ntuple[self.name].array(entry_start=start, entry_stop=stop)
        return _flattened(array, self.type)


def _harmless_bytes() -> int:
    return _HARMLESS_ROW_BYTES * limits.EVENT_ROWS


def _counter_of(branch: Any) -> Any:
    """For a member of split objects, uproot's `count_branch` is another member."""
    if not branch.has_member("fType"):
        return branch.count_branch
    owner = branch.parent
    while (
        isinstance(owner, uproot.TBranch)
        and owner.member("fType", none_if_missing=True) not in _SPLIT_COLLECTIONS
    ):
        owner = owner.parent
    return owner if isinstance(owner, uproot.TBranch) else None


def _stated_most_rows(branch: Any) -> int:
    """ROOT notes the highest count, in the counting leaf or in its branch. 0 if there is none."""
    counters = (each for each in (branch.count_leaf, _counter_of(branch)) if each is not None)
    return max((each.member("fMaximum", none_if_missing=True) or 0 for each in counters), default=0)


def _column_of(form: Any) -> int | None:
    """The RNTuple's column that holds this form's values or offsets."""
    found = re.match(r"column-(\d+)", form.form_key or "")
    return int(found[1]) if found else None


def branch_form(branch: Any) -> Any:
    try:
        return branch.interpretation.awkward_form(branch.file)
    except Exception:  # uproot has no one error for pointers, matrices and unknown classes
        return None


def _flattened(array: Any, kind: LeafType | None) -> Values:
    if kind and kind.jagged:
        return ak.to_numpy(ak.flatten(array)), offsets_from(ak.to_numpy(ak.num(array)))
    return ak.to_numpy(array), None

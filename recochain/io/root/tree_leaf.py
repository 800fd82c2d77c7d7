"""A TTree's branch as a leaf."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import uproot

from recochain import limits
from recochain.collection import offsets_from
from recochain.io.leaves import Leaf, LeafType, Values, harmless_bytes
from recochain.io.root.forms import flattened, members, type_of

# Uproot's array() costs a millisecond a call, so small baskets are read together.
_BLOCK_BYTES = 2**20
# Assumed for a row of unsplit objects, whose size the file does not state.
_OBJECT_BYTES = 256
# TBranchElement's types of a TClonesArray and of an STL container.
_SPLIT_COLLECTIONS = (3, 4)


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
        return self.is_list and self._is_local and largest > harmless_bytes()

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
            return flattened(array[self.member] if self.member else array, self.type)
        basket = self.branch.basket(index)
        values = basket.data.view(stored.base).reshape(-1, *stored.shape)
        if self.type and not self.type.jagged:
            return values, None
        if basket.byte_offsets is None:
            return values, offsets_from(basket.counts)
        return values, basket.byte_offsets // stored.itemsize


def is_collection(branch: Any) -> bool:
    return branch.member("fType", none_if_missing=True) in _SPLIT_COLLECTIONS


def _counter_of(branch: Any) -> Any:
    """For a member of split objects, uproot's `count_branch` is another member."""
    if not branch.has_member("fType"):
        return branch.count_branch
    owner = branch.parent
    while isinstance(owner, uproot.TBranch) and not is_collection(owner):
        owner = owner.parent
    return owner if isinstance(owner, uproot.TBranch) else None


def _stated_most_rows(branch: Any) -> int:
    """ROOT notes the highest count, in the counting leaf or in its branch. 0 if there is none."""
    counters = (each for each in (branch.count_leaf, _counter_of(branch)) if each is not None)
    return max((each.member("fMaximum", none_if_missing=True) or 0 for each in counters), default=0)


def branch_form(branch: Any) -> Any:
    try:
        return branch.interpretation.awkward_form(branch.file)
    except Exception:  # uproot has no one error for pointers, matrices and unknown classes
        return None

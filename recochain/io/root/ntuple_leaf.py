"""An RNTuple's field as a leaf."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from recochain.io.leaves import Leaf, LeafType, Values
from recochain.io.root.forms import flattened, type_of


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
        return flattened(array, self.type)


def _column_of(form: Any) -> int | None:
    """The RNTuple's column that holds this form's values or offsets."""
    found = re.match(r"column-(\d+)", form.form_key or "")
    return int(found[1]) if found else None

"""Parquet: a column of numbers is a flat leaf, and a column of lists a jagged one."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import accumulate
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from recochain.collection import offsets_from
from recochain.io.leaves import Leaf, LeafType, Values
from recochain.io.tables.table_file import TableFile

_HASHED_BYTES = 2**20
_MUST_HOLD = "it must hold numbers, or lists of numbers"
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


class ParquetFile(TableFile):
    kind = "Parquet"

    def _load(self, stream: IO[bytes], resources: ExitStack) -> None:
        # The end holds the sizes and ranges of all the columns, so the middle need not be read.
        digest = hashlib.sha256(stream.read(_HASHED_BYTES))
        stream.seek(max(stream.seek(0, os.SEEK_END) - _HASHED_BYTES, 0))
        digest.update(stream.read())
        file = pq.ParquetFile(stream, pre_buffer=False)
        self.uuid, self.n_events = digest.hexdigest()[:32], file.metadata.num_rows
        members = (m for field in file.schema_arrow for m in _members(field.type, (field.name,)))
        leaves = [_ParquetLeaf(file, index, *member) for index, member in enumerate(members)]
        self._lay_out(
            [leaf for leaf in leaves if leaf.type],
            {leaf.name: leaf.problem() for leaf in leaves if not leaf.type},
        )


def _members(
    kind: Any, path: tuple[str, ...], depth: int = 0
) -> Iterator[tuple[tuple[str, ...], Any, int]]:
    """The path, type and depth of lists of each innermost member, in the file's order."""
    kind = getattr(kind, "storage_type", kind)
    if isinstance(kind, _LISTS):
        yield from _members(kind.field(0).type, path, depth + 1)
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from _members(field.type, (*path, field.name), depth)
    else:
        yield path, kind.value_type if pa.types.is_dictionary(kind) else kind, depth


class _ParquetLeaf(Leaf):
    def __init__(self, file: Any, index: int, path: tuple[str, ...], kind: Any, depth: int) -> None:
        super().__init__(".".join(filter(None, path)))
        self._file, self._top, self._kind, self._depth = file, path[0], kind, depth
        self._columns = [file.schema.column(index).path]
        self._groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        self._parts = [group.column(index) for group in self._groups]

    @cached_property
    def type(self) -> LeafType | None:
        kind, types = self._kind, pa.types
        is_whole = types.is_integer(kind) or types.is_boolean(kind)
        is_real = types.is_floating(kind) or types.is_decimal(kind) or types.is_null(kind)
        if self._depth > 1 or not (is_whole or is_real):
            return None
        if is_whole and all(p.statistics and p.statistics.null_count == 0 for p in self._parts):
            dtype = str(kind)
        else:
            dtype = "float32" if kind in (pa.float16(), pa.float32()) else "float64"
        return LeafType(np.dtype(dtype), self._depth == 1)

    @cached_property
    def edges(self) -> Sequence[int]:
        return [0, *accumulate(group.num_rows for group in self._groups)]

    @property
    def n_bytes(self) -> int:
        return sum(8 * part.num_values for part in self._parts)

    def _block_bytes(self, index: int) -> int:
        return 8 * self._parts[index].num_values

    def _foreseen_rows(self, index: int) -> np.ndarray:
        # Parquet stores no lengths apart from the values.
        return np.array([self._parts[index].num_values // max(self._groups[index].num_rows, 1)])

    def problem(self) -> str:
        if self._depth:  # a first row of any size would be unpacked
            return f"holds lists of {'lists' if self._depth > 1 else self._kind}; {_MUST_HOLD}"
        rows = self._file.iter_batches(1, columns=self._columns, use_threads=False)
        first = next((str(batch[self._top][0].as_py()) for batch in rows), "")
        return f"holds '{first[:40]}' in row 1; {_MUST_HOLD}"

    def _read_block(self, index: int) -> Values:
        assert self.type is not None
        table = self._file.read_row_group(index, self._columns, use_threads=False)
        array, offsets = table[self._top].combine_chunks(), None
        while (array := getattr(array, "storage", array)).type.num_fields:
            if isinstance(array.type, _LISTS):
                offsets = offsets_from(array.value_lengths().fill_null(0).to_numpy())
                array = array.flatten()
            else:
                (array,) = array.flatten()
        array = array.cast(pa.from_numpy_dtype(self.type.dtype), safe=False)
        return array.to_numpy(zero_copy_only=False), offsets

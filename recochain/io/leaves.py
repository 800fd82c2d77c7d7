"""One numeric column of any file, read as flat values plus offsets."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from recochain import limits
from recochain.collection import offsets_from
from recochain.errors import CorruptInput, InputError, RecochainError, one_line

# A block of up to this many bytes for each row of the largest event is unpacked without asking.
_HARMLESS_ROW_BYTES = 32

Values = tuple[np.ndarray, np.ndarray | None]


@dataclass(frozen=True)
class LeafType:
    dtype: np.dtype
    jagged: bool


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
        entries = self.edges[index], self.edges[index + 1]
        try:
            return self._limited_block(index)
        except CorruptInput as damage:  # of a leaf inside this one, which counts from its own start
            damage.entries = entries
            raise
        except (RecochainError, MemoryError):
            raise
        except Exception as error:  # uproot and its decompressors have no one type of error
            found = CorruptInput(
                f"{self.name} is damaged ({one_line(error)}); copy or write the file again"
            )
            found.entries = entries
            raise found from error

    def _limited_block(self, index: int) -> Values:
        n_bytes = self._block_bytes(index)
        if n_bytes > harmless_bytes() and self.is_list:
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


def harmless_bytes() -> int:
    return _HARMLESS_ROW_BYTES * limits.EVENT_ROWS

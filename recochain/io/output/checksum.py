"""A checksum of an output's events. ROOT's zstd blocks have none, so damage can read as values."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from deflate import crc32

from recochain.chunk import Chunk
from recochain.errors import CorruptInput
from recochain.io.event_file import reading
from recochain.io.reader import Block, Translation
from recochain.io.root.tree_file import TreeFile
from recochain.schema import EVENT, Schemas


class Checksum:
    """Each column is summed by itself, so the division into chunks does not matter."""

    def __init__(self) -> None:
        self._sums: dict[int, int] = defaultdict(int)

    def add(self, chunk: Chunk) -> None:
        for index, values in enumerate(_arrays(chunk)):
            content = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
            self._sums[index] = crc32(content, self._sums[index])

    @property
    def value(self) -> int:
        return crc32(np.array(list(self._sums.values()), "<u4").tobytes())


def _arrays(chunk: Chunk) -> Iterator[np.ndarray]:
    for rows in chunk.collections.values():
        yield from (rows.counts.astype(np.int32), *rows.columns.values())


def stored_schemas(file: TreeFile) -> Schemas:
    return {name: found.schema for name, found in _as_stored(file).items()}


def verified_events(file: TreeFile) -> Iterator[Chunk]:
    """An output's events with no reader's translation. The check comes after the last."""
    assert file.record is not None
    checksum = Checksum()
    with reading(file.name):
        collections = _as_stored(file)
        # All branches were written together, so their baskets start at the same entries.
        for start, stop in pairwise(collections[EVENT].columns["uid"].leaves[0].edges):
            block = Block(start, stop)
            chunk = Chunk({n: found.read(block, found.schema) for n, found in collections.items()})
            checksum.add(chunk)
            yield chunk
    if checksum.value != file.record.get("checksum"):
        raise CorruptInput(f"{file.name} does not match its checksum; copy or write it again")


def _as_stored(file: TreeFile) -> dict[str, Translation]:
    assert file.record is not None
    return {name: Translation.of(file.layout.groups[name]) for name in file.record["collections"]}

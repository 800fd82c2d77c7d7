"""One event at a time: the view that an `EventTask` gets, and the gathering of its results."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.schema import Schema


class Rows:
    """One event's part of a collection. `rows["time"]` is an array, or a single value when the
    collection has one row per event."""

    __slots__ = ("_collection", "_start", "_stop")

    def __init__(self, collection: Collection, start: int, stop: int) -> None:
        self._collection, self._start, self._stop = collection, start, stop

    def __getitem__(self, field: str) -> Any:
        if self._collection.per_event:
            return self._collection[field][self._start]
        return self._collection[field][self._start : self._stop]

    def __len__(self) -> int:
        return self._stop - self._start

    def __contains__(self, field: str) -> bool:
        return field in self._collection

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """One dict for each row. Whole columns are much faster."""
        columns = self._collection.columns.items()
        return ({name: v[row] for name, v in columns} for row in range(self._start, self._stop))

    def keys(self) -> list[str]:
        return list(self._collection.columns)


class Event:
    """`event["ETofHit"]` gives the event's `Rows`; `event["Event"]` is its header."""

    __slots__ = ("_chunk", "_index", "_key", "_random")

    def __init__(self, chunk: Chunk, index: int, key: int) -> None:
        self._chunk, self._index, self._key = chunk, index, key
        self._random: np.random.Generator | None = None

    def __getitem__(self, name: str) -> Rows:
        collection = self._chunk[name]
        offsets = collection.offsets
        return Rows(collection, offsets.item(self._index), offsets.item(self._index + 1))

    @property
    def random(self) -> "np.random.Generator":
        """A numpy generator that belongs to this event and this task."""
        if self._random is None:
            self._random = np.random.default_rng(self._key)
        return self._random

    def count(self, what: str, number: int = 1) -> None:
        """Add to a counter that the summary shows under this task."""
        self._chunk.count(what, number)


def events_of(chunk: Chunk) -> Iterator[Event]:
    for index, key in enumerate(chunk.random_keys().tolist()):
        yield Event(chunk, index, key)


def gather(name: str, results: Sequence[Mapping[str, Any]], schema: Schema) -> Collection:
    """Join what each event returned for one collection, in the declared types."""
    for result in results:
        if set(result.keys()) != schema.fields.keys():
            raise ValueError(
                f"{name} is declared with the fields {list(schema.fields)}, "
                f"but an event returned {list(result.keys())}"
            )
    columns = {}
    counts = None
    for field, dtype in schema.fields.items():
        values = [result[field] for result in results]
        if schema.per_event:
            column = np.asarray(values)
        else:
            if not hasattr(values[0], "__len__"):
                raise TypeError(f"{name}.{field} is one value; declare it with per_event=True")
            lengths = [len(rows) for rows in values]
            if counts not in (None, lengths):
                raise ValueError(f"the fields of {name} differ in length within an event")
            counts = lengths
            filled = [rows for rows in values if len(rows)]
            column = np.concatenate(filled) if filled else np.empty(0, dtype)
        columns[field] = column.astype(dtype.base)
        # Python has one float type, so rounding is expected; a changed integer is a mistake.
        if dtype.base.kind != "f" and not np.array_equal(columns[field], column):
            raise ValueError(
                f"{name}.{field} is declared {dtype.base}, which its values do not fit"
            )
        if column.dtype.kind not in "biuf":
            raise ValueError(f"{name}.{field} must be numbers, but holds {column.dtype}")
    return Collection(columns, None if counts is None else offsets_from(counts))

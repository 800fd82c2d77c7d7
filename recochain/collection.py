"""A table of fields for a range of events: flat numpy columns plus offsets."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from recochain.errors import listing
from recochain.schema import Schema


def offsets_from(counts: Any) -> np.ndarray:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


class Collection:
    """Rows `offsets[i]:offsets[i + 1]` belong to event i; without offsets, row i does.

    `collection["time"]` is one read-only column over all the events.
    """

    __slots__ = ("columns", "offsets", "per_event")

    def __init__(self, columns: Mapping[str, Any], offsets: Any = None) -> None:
        self.columns = {name: _read_only(values) for name, values in columns.items()}
        self.per_event = offsets is None
        if offsets is None:
            offsets = np.arange(len(next(iter(self.columns.values()), ())) + 1)
        self.offsets = _read_only(np.ascontiguousarray(offsets, np.int64))

    @classmethod
    def borrowing(cls, columns: dict[str, Any], offsets: np.ndarray | None = None) -> Self:
        """Takes the arrays as they are, and so without the cost of making them read-only."""
        self = cls.__new__(cls)
        self.columns, self.per_event = columns, offsets is None
        if offsets is None:
            offsets = np.arange(len(next(iter(columns.values()))) + 1)
        self.offsets = offsets
        return self

    @classmethod
    def empty(cls, schema: Schema) -> Self:
        columns = {name: np.empty(0, kind) for name, kind in schema.fields.items()}
        return cls(columns, None if schema.per_event else [0])

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        first = parts[0]
        if len(parts) == 1:
            return first
        columns = {name: np.concatenate([part[name] for part in parts]) for name in first.columns}
        if first.per_event:
            return cls(columns)
        return cls(columns, offsets_from(np.concatenate([part.counts for part in parts])))

    @classmethod
    def from_awkward(cls, array: Any) -> Self:
        """From records with one value, or one list of values, for each event."""
        import awkward as ak

        if array[array.fields[0]].ndim == 1 or _has_fixed_shape(array[array.fields[0]]):
            return cls({name: to_numpy(array[name]) for name in array.fields})
        counts = ak.to_numpy(ak.num(array[array.fields[0]]))
        for name in array.fields[1:]:
            if array[name].ndim == 1 or not np.array_equal(ak.num(array[name]), counts):
                raise ValueError(f"'{name}' and '{array.fields[0]}' differ in rows per event")
        columns = {name: to_numpy(ak.flatten(array[name])) for name in array.fields}
        return cls(columns, offsets_from(counts))

    def to_awkward(self) -> Any:
        import awkward as ak

        columns = [ak.from_numpy(values, highlevel=False) for values in self.columns.values()]
        rows = ak.contents.RecordArray(columns, list(self.columns), length=len(self))
        if self.per_event:
            return ak.Array(rows)
        return ak.Array(ak.contents.ListOffsetArray(ak.index.Index64(self.offsets), rows))

    def __getitem__(self, field: str) -> np.ndarray:
        try:
            return self.columns[field]
        except KeyError:
            raise KeyError(
                f"no field '{field}' among those declared as input: {listing(self.columns)}"
            ) from None

    def __contains__(self, field: str) -> bool:
        return field in self.columns

    def __len__(self) -> int:
        """The number of rows in all the events."""
        return self.offsets.item(-1)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.columns, None if self.per_event else self.offsets)

    @property
    def n_events(self) -> int:
        return len(self.offsets) - 1

    @property
    def counts(self) -> np.ndarray:
        """The number of rows in each event."""
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def event_index(self) -> np.ndarray:
        """For each row, the event that it belongs to."""
        return np.arange(self.n_events).repeat(self.counts)

    def column(self, field: str, dtype: Any) -> np.ndarray:
        """A field as the one array type that a kernel is compiled for."""
        return _read_only(np.ascontiguousarray(self[field], dtype))

    def with_columns(self, columns: Mapping[str, Any]) -> Self:
        """A collection whose rows are aligned with these."""
        return type(self)(columns, None if self.per_event else self.offsets)

    def only(self, fields: Iterable[str]) -> Self:
        chosen = self.borrowing({name: self[name] for name in fields}, self.offsets)
        chosen.per_event = self.per_event
        return chosen

    def copy(self) -> Self:
        """For keeping rows whose arrays their owner will fill again."""
        columns = {name: values.copy() for name, values in self.columns.items()}
        return self.borrowing(columns, None if self.per_event else self.offsets.copy())

    def slice(self, start: int, stop: int) -> Self:
        """Events `start` to `stop`, without copying."""
        first, last = self.offsets[start], self.offsets[stop]
        columns = {name: values[first:last] for name, values in self.columns.items()}
        if self.per_event:
            return type(self)(columns)
        return type(self)(columns, self.offsets[start : stop + 1] - first)

    def batches(self, n_events: int) -> Iterator[Self]:
        """Slices of so many events."""
        for start in range(0, self.n_events, n_events):
            yield self.slice(start, min(start + n_events, self.n_events))

    def where(self, rows: np.ndarray) -> Self:
        """The rows that a mask picks, in the same events."""
        offsets = offsets_from(rows)[self.offsets]
        return type(self)({name: values[rows] for name, values in self.columns.items()}, offsets)

    def take(self, events: np.ndarray) -> Self:
        """The events picked by a mask or by indices."""
        if self.per_event:
            return type(self)({name: values[events] for name, values in self.columns.items()})
        counts = self.counts[events]
        offsets = offsets_from(counts)
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[:-1][events] - offsets[:-1], counts)
        return type(self)({name: values[rows] for name, values in self.columns.items()}, offsets)


def _read_only(values: Any) -> np.ndarray:
    view = np.asarray(values).view()
    view.setflags(write=False)
    return view


def _has_fixed_shape(array: Any) -> bool:
    return getattr(array.type.content, "size", None) is not None


def to_numpy(array: Any) -> np.ndarray:
    """Masked and missing values become NaN, so that they cannot pass for numbers."""
    values = np.asanyarray(array.to_numpy() if kind_of(type(array)) == "awkward" else array)
    if type(values) is not np.ndarray and np.ma.is_masked(values):
        return np.ma.filled(values.astype(float), np.nan)
    return np.asarray(values)


def _kind_of(container: type) -> str:
    if issubclass(container, Collection):
        return "collection"
    if hasattr(container, "layout"):
        return "awkward"
    if hasattr(container, "iloc") and hasattr(container, "columns"):
        return "pandas"
    return "mapping" if hasattr(container, "keys") else "other"


# By type, as asking an awkward array or a PyROOT object for an attribute that it lacks is slow.
kind_of: Callable[[type], str] = cache(_kind_of)

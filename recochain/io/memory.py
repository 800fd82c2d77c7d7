"""Events that the caller holds in memory, and answers in the same form."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection, kind_of
from recochain.errors import InputError, choices, listing
from recochain.io.columns import (
    ArrayOfArrays,
    holds_objects,
    read_column,
    require_table,
    row_aligned,
)
from recochain.io.containers import IN_MEMORY, Column, column_names, several_events
from recochain.schema import EVENT, EVENT_DEFAULTS, EVENT_FIELDS, Schema, Schemas
from recochain.source import SAMPLE_EVENTS, Source, Span, Surveyed
from recochain.values import whole_numbers

NAME = "data in memory"
Table = dict[str, Column]


class MemorySource(Source):
    """Collections by name. They are many events if any has a list for each event, is a
    `Collection`, or if `Event` has arrays. Otherwise they are one event."""

    def __init__(self, data: Any) -> None:
        data = data.collections if isinstance(data, Chunk) else data
        if kind_of(type(data)) not in ("mapping", "awkward"):
            raise InputError(
                f"give collections by name, as in {{'Track': a {type(data).__name__}}}"
            )
        # What is not a table of numbers is an error only if a task asks for it.
        self._problems: dict[tuple[str, str | None], str] = {}
        given = {name: data[name] for name in column_names(data)}
        tables = {name: t for name, rows in given.items() if (t := self._table(name, rows))}
        if not tables:
            raise InputError(
                "the data holds no collection; give them by name, as in {'ETofHit': {'time': ...}}"
            )
        header = tables.pop(EVENT, {})
        self._example = given[next(iter(tables), EVENT)]
        sizes = {name: _listed_events(given[name], table) for name, table in tables.items()}
        sizes |= {f"{EVENT}.{n}": len(values) for n, (values, _) in header.items() if values.ndim}
        known = [size for size in sizes.values() if size is not None]
        self.is_single, self._size = not known, known[0] if known else 1
        rows = {name: self._collection(name, given[name], t) for name, t in tables.items()}
        sizes |= {name: found.n_events for name, found in rows.items()}
        if any(size != self._size for size in sizes.values()):
            raise InputError(
                "the collections differ in their number of events, where a flat column has one for "
                f"each row: {listing(f'{name} has {size}' for name, size in sizes.items())}; "
                "give them all the same events"
            )
        self.chunk = Chunk({EVENT: self._header(header, rows), **rows})

    @property
    def layout(self) -> tuple[Any, ...]:
        """Equal for data that can share a plan."""
        return tuple(
            (name, rows.per_event, *[(n, v.dtype, v.shape[1:]) for n, v in rows.columns.items()])
            for name, rows in self.chunk.collections.items()
        )

    def answer(self, chunk: Chunk) -> dict[str, Any] | None:
        if self.is_single and not len(chunk):
            return None
        return {name: self._in_given_form(rows) for name, rows in chunk.collections.items()}

    def schema(self, collection: str) -> Schema | None:
        rows = self.chunk.collections.get(collection)
        if rows is None:
            return None
        fields = {name: np.dtype((v.dtype, v.shape[1:])) for name, v in rows.columns.items()}
        return Schema(fields, rows.per_event, IN_MEMORY)

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        for field in (None, *fields):
            if problem := self._problems.get((collection, field)):
                return problem
        if collection not in self.chunk.collections:
            return f"the data has none; {choices(collection, self.chunk.collections)}"
        known = listing(self.chunk[collection].columns)
        return f"the column {fields[0]} is missing; there are: {known}"

    def names(self) -> list[str]:
        return [NAME]

    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        sample = min(self._size, SAMPLE_EVENTS)
        return Surveyed(0, NAME, self._size, {"path": NAME}, sample, self.part_events)

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        chunk = self.chunk.only(wanted)
        return chunk if len(span) == self._size else chunk.slice(span.start, span.stop)

    def _table(self, name: str, rows: Any) -> Table:
        table = {}
        try:
            fields = column_names(rows)
        except InputError as error:
            self._problems[name, None], fields = str(error), []
        for field in fields:
            try:
                values, offsets = read_column(rows, field)
                if (name, field) == (EVENT, "uid") and _are_python_integers(rows[field]):
                    values = np.array([uid % 2**64 for uid in rows[field]], np.uint64)
                table[field] = _storable(values), offsets
            except InputError as error:
                self._problems[name, field] = str(error)
                if name == EVENT and field in EVENT_FIELDS:
                    raise
        if name != EVENT and any(values.ndim for values, _ in table.values()):
            for field in [field for field, (values, _) in table.items() if not values.ndim]:
                self._problems[name, field] = f"the column {field} is a single number"
                del table[field]
        return table if name == EVENT or isinstance(rows, Collection) else _as_lists(table)

    def _collection(self, name: str, given: Any, table: Table) -> Collection:
        require_table([f"{name}.{field}" for field in table], list(table.values()), axes=1)
        columns = {field: values for field, (values, _) in table.items()}
        first, offsets = next(iter(table.values()))
        if not first.ndim:
            return Collection({field: values[None] for field, values in columns.items()})
        if self.is_single and several_events(given, columns):
            raise InputError(
                f"the flat columns of {name} hold several events; give a list for each event, such "
                "as ak.unflatten(rows, counts)"
            )
        return Collection(columns, (0, len(first)) if self.is_single else offsets)

    def _header(self, given: Table, rows: Mapping[str, Collection]) -> Collection:
        columns = {}
        for name, (values, offsets) in given.items():
            dtype = np.dtype(EVENT_FIELDS.get(name, values.dtype))
            if offsets is not None or (name == "uid" and values.size and values.dtype.kind == "f"):
                kind = "integer" if name == "uid" else "number"
                raise InputError(f"{EVENT}.{name} must be one {kind} for each event")
            if dtype.kind == "i" and name != "uid":
                values = whole_numbers(f"{EVENT}.{name}", values, dtype)
            columns[name] = np.full((self._size, *values.shape[1:]), values, dtype)
        if "uid" not in columns:
            described = {EVENT: Collection(columns)} if columns else {}
            columns["uid"] = _uids({**rows, **described}, self._size)
        entries = np.arange(self._size)
        standard = {"entry": entries, "number": entries} | columns
        for name, kind in EVENT_FIELDS.items():
            if name not in standard:
                standard[name] = np.full(self._size, EVENT_DEFAULTS.get(name, np.nan), kind)
        return Collection({name: standard[name] for name in (*EVENT_FIELDS, *columns)})

    def _in_given_form(self, rows: Collection) -> Any:
        kind = kind_of(type(self._example))
        if kind == "collection":
            return rows
        if kind == "awkward":
            return rows.to_awkward()[0] if self.is_single else rows.to_awkward()
        if self.is_single:
            return {name: v[0] if rows.per_event else v for name, v in rows.columns.items()}
        if not rows.per_event and holds_objects(self._example, column_names(self._example)[0]):
            rows = ArrayOfArrays.borrowing(rows.columns, rows.offsets)
        return row_aligned(rows, rows.columns)


def _are_python_integers(values: Any) -> bool:
    """Numpy makes floats of those that lie on both sides of 2**63."""
    return isinstance(values, list | tuple) and all(type(value) is int for value in values)


def _as_lists(table: Table) -> Table:
    """Columns that all have one shape of two axes are events by rows."""
    shapes = {values.shape if offsets is None else () for values, offsets in table.values()}
    if len(table) < 2 or len(shapes) > 1 or len(shape := shapes.pop()) != 2:
        return table
    offsets = np.arange(shape[0] + 1) * shape[1]
    return {field: (values.reshape(-1), offsets) for field, (values, _) in table.items()}


def _storable(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f" and values.itemsize not in (4, 8):
        return values.astype(float)
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder())


def _listed_events(given: Any, table: Table) -> int | None:
    if isinstance(given, Collection):
        return given.n_events
    offsets = next(iter(table.values()))[1]
    return None if offsets is None else len(offsets) - 1


def _uids(collections: Mapping[str, Collection], n_events: int) -> np.ndarray:
    """From each event's values. A count would give an event other random numbers in each call,
    and a place in the call would give every event of a loop the same ones."""
    hashes = [hashlib.blake2b(digest_size=8) for _ in range(n_events)]
    for _, rows in sorted(collections.items()):
        ordered = [rows[field] for field in sorted(rows.columns, key=str) if rows[field].ndim == 1]
        with np.errstate(over="ignore"):
            table = np.array(ordered, np.float32).T.tobytes()
        ends = (rows.offsets * (4 * len(ordered))).tolist()
        for each, (start, stop) in zip(hashes, pairwise(ends), strict=True):
            each.update(table[start:stop])
    uids, seen = [], Counter[bytes]()
    for digest in (each.digest() for each in hashes):
        uids.append((int.from_bytes(digest) + seen[digest]) % 2**64)
        seen[digest] += 1
    return np.array(uids, np.uint64)

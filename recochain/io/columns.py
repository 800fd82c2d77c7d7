"""Takes named columns from whatever a caller holds, and answers in the caller's shape."""

from collections.abc import Container, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from recochain.collection import Collection, kind_of
from recochain.errors import InputError, choices, listing
from recochain.io.containers import Column, column_names, column_of


class OneRow(Collection):
    """Was given as single numbers."""

    __slots__ = ()


class Grid(Collection):
    """Was given as numpy arrays of events by rows."""

    __slots__ = ()


class ArrayOfArrays(Collection):
    """Was given as numpy arrays of objects, as uproot and RDataFrame give lists."""

    __slots__ = ()


def as_collection(
    data: Any,
    names: Sequence[str],
    renamed: Mapping[str, str] | None = None,
    harmless: Container[str] = (),
) -> Collection:
    """From a dict, a structured array, a DataFrame, an Arrow table or an awkward array.

    Flat columns give a collection without offsets; a list per event gives one with them. The
    arrays may be the caller's own. `renamed` maps our names to the caller's. A key of it that is
    not read may be a misspelling, so is refused, unless it is `harmless` or all names are mapped.
    """
    theirs = their_names(names, renamed, harmless) if renamed else names
    if type(data) is dict and (rows := _from_flat_arrays(data, names, theirs)) is not None:
        return rows
    known = column_names(data)
    for ours, name in zip(names, theirs, strict=True):
        if name not in known:
            remedy = f"names={{'{ours}': ...}} says which of these it is"
            raise InputError(f"the column {name} is missing; {remedy}: {listing(map(str, known))}")
    found = [read_column(data, name) for name in theirs]
    require_table(theirs, found)
    if type(data) is dict:
        _require_aligned({name: data[name] for name in theirs})
    columns = dict(zip(names, [values for values, _ in found], strict=True))
    first, offsets = found[0]
    if first.ndim > (2 if offsets is None else 1):
        raise InputError(
            f"the column {theirs[0]} has the shape {first.shape}; give one number for each row, "
            "flat or in a list for each event"
        )
    if first.ndim == 1:
        is_objects = offsets is not None and holds_objects(data, theirs[0])
        return (ArrayOfArrays if is_objects else Collection).borrowing(columns, offsets)
    flat = {name: values.reshape(-1) for name, values in columns.items()}
    if first.ndim == 0:
        return OneRow.borrowing(flat)
    return Grid.borrowing(flat, np.arange(len(first) + 1) * first.shape[1])


def row_aligned(rows: Collection, results: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Results with one value per row, in the shape that `as_collection` made `rows` from."""
    if isinstance(rows, OneRow):
        return {name: values[0] for name, values in results.items()}
    if rows.per_event:
        return dict(results)
    if isinstance(rows, Grid):
        shape = rows.n_events, len(rows) // max(rows.n_events, 1)
        return {name: values.reshape(shape) for name, values in results.items()}
    if isinstance(rows, ArrayOfArrays):
        return {name: _split(values, rows.offsets) for name, values in results.items()}
    import awkward as ak

    offsets = ak.index.Index64(rows.offsets)
    return {
        name: ak.Array(ak.contents.ListOffsetArray(offsets, ak.contents.NumpyArray(values)))
        for name, values in results.items()
    }


def as_names(given: Mapping[str, str] | None) -> Mapping[str, str]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"names is {given!r}; give a dict from our names to yours")
    return given or {}


def their_names(
    names: Sequence[str], renamed: Mapping[str, str], harmless: Container[str] = ()
) -> list[str]:
    """The caller's name for each of ours."""
    unread = [key for key in renamed if key not in names and key not in harmless]
    if unread and not all(name in renamed for name in names):
        is_reversed = renamed[unread[0]] in names
        remedy = (
            f"put our name, {renamed[unread[0]]}, first"
            if is_reversed
            else choices(str(unread[0]), names)
        )
        raise InputError(f"names has '{unread[0]}', which is not read; {remedy}")
    return [renamed.get(name, name) for name in names]


def read_column(data: Any, name: str) -> Column:
    try:
        values, offsets = column_of(data, name)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"the column {name} is not numbers, flat or in a list for each event ({error})"
        ) from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"the column {name} must be numbers, but is {values.dtype}; convert it")
    return values, offsets


def require_table(names: Sequence[str], columns: Sequence[Column], axes: int | None = None) -> None:
    """The columns must agree in their lists, and in the first `axes` of their shapes."""
    first, offsets = columns[0]
    shape, lists = first.shape[:axes], None if offsets is None else offsets.tobytes()
    for name, (values, own) in zip(names, columns, strict=True):
        if values.shape[:axes] != shape or (None if own is None else own.tobytes()) != lists:
            ours, theirs = _shape(values, own), _shape(first, offsets)
            raise InputError(
                f"the columns do not form a table: {name} has {ours}, but {names[0]} has "
                f"{'other rows per event' if ours == theirs else theirs}"
            )


def _require_aligned(columns: Mapping[str, Any]) -> None:
    """Rows are paired by position, which is not what pandas' users expect of its Series."""
    series = [(name, v.index) for name, v in columns.items() if hasattr(v, "reindex")]
    for name, index in series[1:]:
        if not index.equals(series[0][1]):
            raise InputError(f"{name} and {series[0][0]} differ in their index; give a DataFrame")


def _shape(values: np.ndarray, offsets: np.ndarray | None) -> str:
    if offsets is not None:
        return f"{len(values):,} numbers in {len(offsets) - 1:,} lists"
    return f"the shape {values.shape}" if values.ndim else "a single number"


def _from_flat_arrays(data: dict, names: Sequence[str], theirs: Sequence[str]) -> Collection | None:
    """The usual case in an event loop. Any other, right or wrong, gives None."""
    columns, shape = {}, getattr(data.get(theirs[0]), "shape", ())
    for ours, name in zip(names, theirs, strict=True):
        columns[ours] = values = data.get(name)
        if type(values) is not np.ndarray or values.shape != shape:
            return None
        if values.dtype.kind not in "fiub":
            return None
    return Collection.borrowing(columns) if len(shape) == 1 else None


def holds_objects(data: Any, name: str) -> bool:
    kind = kind_of(type(data))
    return kind == "pandas" or (kind == "mapping" and isinstance(data[name], np.ndarray))


def _split(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    parts = (values[start:stop] for start, stop in pairwise(offsets.tolist()))
    return np.fromiter(parts, object, len(offsets) - 1)

"""Named columns out of whatever holds them in memory. No library is imported to recognise it."""

from collections.abc import Container
from typing import Any

import numpy as np

from recochain.collection import kind_of, offsets_from, to_numpy
from recochain.errors import InputError

# The values of all the events, and offsets if there is a list for each.
Column = tuple[np.ndarray, np.ndarray | None]
# The tags of such data. Like a skim, it may be recochain's own, but has no record to say so.
IN_MEMORY = {"skimmed": True, "in_memory": True}


def column_names(data: Any) -> list[Any]:
    kind = kind_of(type(data))
    if kind == "mapping":
        return list(data.keys())
    if kind == "pandas":
        return data.columns.tolist()
    if kind == "collection":
        return list(data.columns)
    if kind == "awkward":
        names = data.layout.fields
    else:
        names = getattr(getattr(data, "dtype", None), "names", None)
        names = names or getattr(data, "column_names", None) or getattr(data, "columns", None)
    if not names:
        raise InputError(f"a {type(data).__name__} has no column names; give a dict of arrays")
    return list(names)


def column_of(data: Any, name: str) -> Column:
    """Without a copy where that is possible. Raises `ValueError` if it is not an array."""
    kind = kind_of(type(data))
    if kind == "collection":
        return data[name], None if data.per_event else data.offsets
    if kind == "awkward" and (found := _awkward_buffers(data.layout, name)):
        return found
    return as_column(_pandas_values(data, name) if kind == "pandas" else data[name])


def several_events(data: Any, names: Container[str], event: str = "event") -> bool:
    """Whether a column `event` or `entry`, or a DataFrame's index, tells flat rows apart."""
    labels = (event, "entry")
    if kind_of(type(data)) == "pandas":
        index = data.index
        outer = [i for i, name in enumerate(index.names) if i < index.nlevels - 1 or name in labels]
        if any(len(index.unique(level)) > 1 for level in outer):
            return True
    return any(name in names and len(np.unique(column_of(data, name)[0])) > 1 for name in labels)


def as_column(values: Any) -> Column:
    if type(values) is np.ndarray and values.dtype.kind != "O":
        return values, None
    if kind_of(type(values)) == "awkward":
        return _awkward_buffers(values.layout, None) or _from_awkward(values)
    if not isinstance(values, list | tuple):
        values = to_numpy(values)
        if values.dtype.kind != "O" or values.ndim != 1:
            return values, None
    if not len(values) or not _is_list(values[0]):
        return _numbers(values), None
    parts = [_numbers(part) for part in values]
    if any(part.ndim != 1 for part in parts):
        raise ValueError("an event's entry is not a plain list")
    # An empty list has no type of its own, and would turn integers into floats.
    filled = [part for part in parts if len(part)] or parts[:1]
    return np.concatenate(filled), offsets_from([len(part) for part in parts])


def _is_list(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _numbers(values: Any) -> np.ndarray:
    """None is a missing value."""
    array = to_numpy(values)
    if array.dtype.kind == "O":
        return np.array([np.nan if value is None else value for value in array])
    return array


def _pandas_values(frame: Any, name: str) -> Any:
    place = frame.columns.get_loc(name)
    if not isinstance(place, int):
        raise ValueError("several columns have that name")
    # Private, but ten times as fast as making a Series.
    if hasattr(type(frame), "_get_column_array"):
        return frame._get_column_array(place)
    return frame[name]


def _awkward_buffers(layout: Any, name: str | None) -> Column | None:
    """The usual layouts are read directly, as each operation of awkward takes about 100 us."""
    if type(layout).__name__ != "Record":
        return _between(layout, name, 0, layout.length)
    found = _between(layout.array, name, layout.at, layout.at + 1)
    return found and (found[0] if found[1] is not None else found[0][0, ...], None)


def _between(layout: Any, name: str | None, start: int, stop: int) -> Column | None:
    node = type(layout).__name__
    if node == "RecordArray" and name is not None:
        return _between(layout.contents[layout.field_to_index(name)], None, start, stop)
    if node == "NumpyArray" and type(layout.data) is np.ndarray:
        return None if layout.parameter("__array__") else (layout.data[start:stop], None)
    if node == "ListOffsetArray" and type(layout.offsets.data) is np.ndarray:
        offsets = layout.offsets.data[start : stop + 1]
        first = offsets.item(0)
        inner = _between(layout.content, name, first, offsets.item(-1))
        if inner and inner[1] is None:
            return inner[0], np.subtract(offsets, first, dtype=np.int64)
    return None


def _from_awkward(array: Any) -> Column:
    import awkward as ak

    if array.fields:
        raise ValueError("it holds records")
    if array.ndim == 1 or (array.ndim > 2 and array.layout.purelist_isregular):
        return to_numpy(array), None
    counts = ak.to_numpy(ak.fill_none(ak.num(array), 0))
    return to_numpy(ak.flatten(array)), offsets_from(counts)

"""Takes named columns from whatever a caller holds, and answers in the caller's shape."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.errors import InputError, listing


def as_collection(data: Any, names: Sequence[str]) -> Collection:
    """From a dict, a structured array, a DataFrame or an awkward array.

    Flat columns give a collection without offsets; a list per event gives one with them.
    """
    known = column_names(data)
    if lacking := [name for name in names if name not in known]:
        raise InputError(f"the column {lacking[0]} is missing; there are: {listing(known)}")
    columns = {name: data[name] for name in names}
    try:
        if any(map(_is_nested, columns.values())):
            rows = _from_nested(columns)
        else:
            rows = Collection({name: _flat(values) for name, values in columns.items()})
    except ValueError as error:
        raise InputError(f"the columns do not form a table: {error}") from error
    for name, values in rows.columns.items():
        if values.shape != (len(rows),) or values.dtype.kind not in "biuf":
            raise InputError(
                f"the column {name} must be {len(rows)} numbers, like {names[0]}, "
                f"but is {values.dtype} of shape {values.shape}"
            )
    return rows


def row_aligned(rows: Collection, results: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """Results with one value per row, as flat arrays or as a list per event like `rows`."""
    if rows.per_event:
        return dict(results)
    nested = rows.with_columns(results).to_awkward()
    return {name: nested[name] for name in results}


def column_names(data: Any) -> list[str]:
    if hasattr(data, "keys"):
        return list(map(str, data.keys()))
    names = getattr(data, "fields", None) or getattr(getattr(data, "dtype", None), "names", None)
    if not names:
        raise InputError(f"a {type(data).__name__} has no column names; give a dict of arrays")
    return list(names)


def _flat(values: Any) -> np.ndarray:
    """A masked value is a missing one."""
    return np.atleast_1d(values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values)


def _is_nested(values: Any) -> bool:
    if hasattr(values, "layout"):
        return True
    if hasattr(values, "dtype") and values.dtype.kind != "O":
        return values.ndim > 1
    return np.iterable(values) and np.ndim(next(iter(values), 0)) > 0


def _from_nested(columns: Mapping[str, Any]) -> Collection:
    import awkward as ak

    arrays = {n: v if hasattr(v, "layout") else ak.from_iter(v) for n, v in columns.items()}
    lists = {name: ak.from_regular(array, axis=None) for name, array in arrays.items()}
    return Collection.from_awkward(ak.zip(lists, depth_limit=1))

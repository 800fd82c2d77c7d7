"""A DataFrame or a Series as plain values. Parquet would refuse the bins of `pandas.cut`."""

from typing import Any

import numpy as np
import pandas as pd


def taken_apart(table: Any) -> dict[str, Any]:
    parts = {"index": _described(table.index)}
    if isinstance(table, pd.Series):
        return parts | {"values": _described(pd.Index(table))}
    columns = [_described(pd.Index(values)) for _, values in table.items()]
    return parts | {"names": _described(table.columns), "columns": columns}


def put_together(parts: dict[str, Any]) -> Any:
    index = _index(parts["index"])
    if "values" in parts:
        return pd.Series(_index(parts["values"]), index)
    frame = pd.DataFrame(dict(enumerate(map(_index, parts["columns"]))), index)
    return frame.set_axis(_index(parts["names"]), axis="columns")


def _described(index: Any) -> dict[str, Any]:
    if isinstance(index, pd.MultiIndex):
        return {"levels": [_described(index.get_level_values(n)) for n in range(index.nlevels)]}
    if isinstance(index, pd.CategoricalIndex):
        found = {"categories": _described(index.categories), "ordered": index.ordered}
        return {"name": index.name, "codes": index.codes, **found}
    if isinstance(index, pd.IntervalIndex):
        ends = [index.left.to_numpy(), index.right.to_numpy(), index.closed]
        return {"name": index.name, "intervals": ends}
    is_plain = isinstance(index.dtype, np.dtype) and index.dtype.kind != "O"
    values = index.to_numpy() if is_plain else [None if v is pd.NA else v for v in index]
    return {"name": index.name, "values": values, "type": str(index.dtype)}


def _index(described: dict[str, Any]) -> Any:
    if "levels" in described:
        return pd.MultiIndex.from_arrays(list(map(_index, described["levels"])))
    if "codes" in described:
        categories = _index(described["categories"])
        found = pd.Index(
            pd.Categorical.from_codes(described["codes"], categories, described["ordered"])
        )
    elif "intervals" in described:
        found = pd.IntervalIndex.from_arrays(*described["intervals"])
    else:
        found = pd.Index(described["values"], described["type"], tupleize_cols=False)
    return found.rename(described["name"])

"""Accumulators' results as JSON from which they come back exactly, types included.

Unlike a pickle, it runs no code when it is read, and outlives the libraries' versions.
"""

import base64
import io
import sys
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import awkward as ak
import numpy as np

from recochain.errors import TaskError, one_line

_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def pack(results: Mapping[str, Any]) -> dict[str, Any]:
    packed = {}
    for name, result in results.items():
        try:
            packed[name] = _packed(result)
        except (TypeError, ValueError) as error:
            raise TaskError(
                f"the result of {name} cannot be stored ({one_line(error)}); return numbers, "
                "arrays, histograms, DataFrames, or lists and dicts of them"
            ) from None
    return packed


def unpack(packed: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _unpacked(result) for name, result in packed.items()}


def is_histogram(item: Any) -> bool:
    library = sys.modules.get("boost_histogram")
    return library is not None and isinstance(item, library.Histogram)


def _packed(item: Any) -> Any:
    """A plain value, or a pair of a type's name and its content."""
    pandas = sys.modules.get("pandas")
    if isinstance(item, np.ndarray | np.generic) and not np.ma.isMaskedArray(item):
        np.save(file := io.BytesIO(), item, allow_pickle=False)
        kind = "array" if isinstance(item, np.ndarray) else "scalar"
        return [kind, base64.b64encode(file.getvalue()).decode()]
    if isinstance(item, complex):
        return ["complex", [item.real, item.imag]]
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if isinstance(item, Mapping):
        kind = "Counter" if isinstance(item, Counter) else "dict"
        return [kind, [[_packed(key), _packed(value)] for key, value in item.items()]]
    if type(item) in _COLLECTIONS.values():
        return [type(item).__name__, list(map(_packed, item))]
    if isinstance(item, ak.Array):
        form, length, buffers = ak.to_buffers(ak.to_packed(item))
        return ["awkward", _packed([form.to_json(), length, buffers])]
    if pandas and isinstance(item, pandas.DataFrame | pandas.Series):
        return ["pandas", _packed(_coder("pandas").taken_apart(item))]
    if is_histogram(item):
        return ["histogram", _packed(_coder("histogram").taken_apart(item))]
    raise TypeError(f"it holds a {type(item).__name__}")


def _unpacked(packed: Any) -> Any:
    if not isinstance(packed, list):
        return packed
    kind, content = packed
    if kind in ("array", "scalar"):
        array = np.load(io.BytesIO(base64.b64decode(content)), allow_pickle=False)
        return array if kind == "array" else array[()]
    if kind in ("dict", "Counter"):
        items = {_unpacked(key): _unpacked(value) for key, value in content}
        return items if kind == "dict" else Counter(items)
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](map(_unpacked, content))
    if kind == "complex":
        return complex(*content)
    if kind == "awkward":
        return ak.from_buffers(*_unpacked(content))
    return _coder(kind).put_together(_unpacked(content))


def _coder(kind: str) -> Any:
    """Loaded when needed, as its library is not among our dependencies."""
    module = {"histogram": "histograms", "pandas": "pandas_tables"}[kind]
    return import_module(f"{__package__}.{module}")

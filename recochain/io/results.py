"""Stores what the accumulators made."""

from collections.abc import Mapping
from typing import Any

from pydantic_core import PydanticSerializationError, to_jsonable_python

from recochain.errors import TaskError


def store_results(file: Any, results: Mapping[Any, Any], folder: str = "results") -> dict[str, Any]:
    """Write histograms into a ROOT file, and return the rest for the provenance record."""
    record: dict[str, Any] = {}
    for name, result in results.items():
        key = f"{folder}/{name}"
        if isinstance(result, Mapping):
            record[str(name)] = store_results(file, result, key)
        elif _is_histogram(result) and len(result.axes) <= 3 and result.kind == "COUNT":
            file[key] = _in_floats(result)
            record[str(name)] = {"histogram": key}
        else:
            record[str(name)] = _as_json(name, result)
    return record


def _as_json(name: str, result: Any) -> Any:
    try:
        return to_jsonable_python(result, fallback=_plain, inf_nan_mode="strings")
    except (TypeError, PydanticSerializationError):
        raise TaskError(
            f"the result of {name} cannot be stored; return numbers, arrays, histograms, "
            "DataFrames, or lists and dicts of them"
        ) from None


def _plain(item: Any) -> Any:
    if _is_histogram(item):
        bins = [list(axis) for axis in item.axes]
        return {"bins": bins, "values": item.values(), "variances": item.variances()}
    if hasattr(item, "to_dict"):
        return item.to_dict("list") if hasattr(item, "columns") else item.to_dict()
    if hasattr(item, "tolist"):
        return item.tolist()
    raise TypeError


def _is_histogram(item: Any) -> bool:
    return hasattr(item, "axes") and hasattr(item, "variances")


def _in_floats(histogram: Any) -> Any:
    """Uproot writes no histogram of 64-bit integers."""
    if histogram.values().dtype.kind == "f":
        return histogram
    converted = type(histogram)(*histogram.axes)
    converted.view(flow=True)[...] = histogram.view(flow=True)
    return converted

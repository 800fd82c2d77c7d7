"""Stores what the accumulators made."""

from collections.abc import Mapping
from typing import Any

from recochain.engine.provenance import jsonable


def store_results(file: Any, results: Mapping[Any, Any], folder: str = "results") -> dict[str, Any]:
    """Write histograms into a ROOT file, and return the rest for the provenance record."""
    record: dict[str, Any] = {}
    for name, result in results.items():
        key = f"{folder}/{name}"
        if isinstance(result, Mapping):
            record[str(name)] = store_results(file, result, key)
        elif hasattr(result, "axes") and hasattr(result, "variances") and len(result.axes) <= 3:
            file[key] = result
            record[str(name)] = {"histogram": key}
        else:
            record[str(name)] = jsonable(result)
    return record

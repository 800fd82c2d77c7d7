"""Stores results twice: exactly, and in a form that ROOT and people read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from recochain.io.event_file import reading
from recochain.io.results.packing import is_histogram, pack, unpack
from recochain.io.root.tree_file import open_root
from recochain.io.stored import dump_record, load_record

_EXACT_KEY = "recochain_results"


def store_exact(file: Any, results: Mapping[str, Any]) -> None:
    """The copy that is resumed and merged from."""
    if results:
        file[_EXACT_KEY] = dump_record({"results": pack(results)})


def exact_results(path: Path) -> dict[str, Any]:
    with reading(path), open_root(path) as file:
        text = str(file[_EXACT_KEY]) if _EXACT_KEY in file else None
    return unpack(load_record(text, str(path))["results"]) if text else {}


def store_results(file: Any, results: Mapping[str, Any]) -> dict[str, Any]:
    """Write histograms for ROOT to read, and return the rest for the provenance record."""
    store_exact(file, results)
    return _store_readable(file, results, "results")


def _store_readable(file: Any, results: Mapping[Any, Any], folder: str) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, result in results.items():
        key = f"{folder}/{name}"
        if isinstance(result, Mapping):
            record[str(name)] = _store_readable(file, result, key)
        elif is_histogram(result) and len(result.axes) <= 3 and result.kind == "COUNT":
            file[key] = _in_floats(result)
            record[str(name)] = {"histogram": key}
        else:
            record[str(name)] = to_jsonable_python(result, fallback=_plain, inf_nan_mode="strings")
    return record


def _plain(item: Any) -> Any:
    if is_histogram(item):
        bins = [list(axis) for axis in item.axes]
        return {"bins": bins, "values": item.values(), "variances": item.variances()}
    if hasattr(item, "to_dict"):
        return item.to_dict("list") if hasattr(item, "columns") else item.to_dict()
    return item.tolist() if hasattr(item, "tolist") else str(item)


def _in_floats(histogram: Any) -> Any:
    """Uproot writes no histogram of 64-bit integers."""
    if histogram.values().dtype.kind == "f":
        return histogram
    converted = type(histogram)(*histogram.axes)
    converted.view(flow=True)[...] = histogram.view(flow=True)
    return converted

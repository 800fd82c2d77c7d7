"""A boost-histogram or a hist as plain values, from which one that adds to it can be built.

Their own exchange format drops growth, and makes a logarithmic axis a variable one.
"""

import importlib
from itertools import product
from typing import Any

import boost_histogram as bh
import numpy as np

_TRAITS = ("underflow", "overflow", "growth", "circular")
_TRANSFORMS = {"log": bh.axis.transform.log, "sqrt": bh.axis.transform.sqrt}


def taken_apart(histogram: Any) -> dict[str, Any]:
    return {
        "is_hist": type(histogram).__module__.startswith("hist."),
        "storage": histogram.storage_type.__name__,
        "axes": list(map(_described, histogram.axes)),
        "bins": np.asarray(histogram.view(flow=True)),
        "attributes": _attributes(histogram),
    }


def put_together(parts: dict[str, Any]) -> Any:
    kind = importlib.import_module("hist").Hist if parts["is_hist"] else bh.Histogram
    storage = getattr(bh.storage, parts["storage"])()
    histogram = kind(bh.Histogram(*map(_axis, parts["axes"]), storage=storage))
    np.asarray(histogram.view(flow=True))[...] = parts["bins"]
    vars(histogram).update(parts["attributes"])
    return histogram


def _attributes(item: Any) -> dict[str, Any]:
    """Names, labels and metadata."""
    return dict(vars(item))


def _described(axis: Any) -> dict[str, Any]:
    traits = {name: getattr(axis.traits, name) for name in _TRAITS}
    described: dict[str, Any] = {"traits": traits, "attributes": _attributes(axis)}
    if isinstance(axis, bh.axis.Boolean):
        return described | {"kind": "Boolean", "bins": [], "traits": {}}
    if isinstance(axis, bh.axis.IntCategory | bh.axis.StrCategory):
        kind = "IntCategory" if isinstance(axis, bh.axis.IntCategory) else "StrCategory"
        traits = {
            "growth": axis.traits.growth,
            "overflow": axis.traits.overflow or axis.traits.growth,
        }
        return described | {"kind": kind, "bins": [list(axis)], "traits": traits}
    if isinstance(axis, bh.axis.Integer):
        return described | {"kind": "Integer", "bins": [int(axis.edges[0]), int(axis.edges[-1])]}
    if isinstance(axis, bh.axis.Variable):
        return described | {"kind": "Variable", "bins": [np.asarray(axis.edges)]}
    transform = axis.transform
    if transform is not None:
        described["transform"] = getattr(transform, "power", None) or repr(transform)
    # An axis gives back its ends rounded, and only equal axes add.
    for start, stop in product(_around(axis.edges[0]), _around(axis.edges[-1])):
        described |= {"kind": "Regular", "bins": [axis.size, start, stop]}
        if _axis(described) == axis:
            return described
    raise TypeError(f"{axis!r} cannot be built again; use a Variable axis")


def _around(value: float) -> list[float]:
    return [float(value + steps * np.spacing(value)) for steps in sorted(range(-20, 21), key=abs)]


def _axis(described: dict[str, Any]) -> Any:
    options = dict(described["traits"])
    if transform := described.get("transform"):
        is_named = isinstance(transform, str)
        options["transform"] = (
            _TRANSFORMS.get(transform) if is_named else bh.axis.transform.Pow(transform)
        )
    return getattr(bh.axis, described["kind"])(
        *described["bins"], **options, __dict__=dict(described["attributes"])
    )

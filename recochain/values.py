"""Refuses values that would turn into plausible, wrong ones in a cast or in a kernel."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.errors import InputError
from recochain.schema import Schema

# In GeV. Ten times as much would round a pion's velocity to that of light.
LARGEST_ENERGY = 1e6


def converted(values: np.ndarray, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """`values` as `dtype`, and those that it cannot hold. A float type may round, and holds NaN."""
    with np.errstate(all="ignore"):
        result = values.astype(dtype)
    return result, values[np.isinf(result) if result.dtype.kind == "f" else result != values]


def whole_numbers(
    name: str, values: np.ndarray, dtype: Any, remedy: str = "correct or remove it"
) -> np.ndarray:
    """`values` as an integer type, which must hold each of them exactly."""
    if np.can_cast(values.dtype, dtype):
        return values.astype(dtype, copy=False)
    whole, lost = converted(values, dtype)
    if len(lost):
        raise InputError(f"{name} holds {lost[0]}, which is no {whole.dtype}; {remedy}")
    return whole


def is_within(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """False for NaN."""
    return (values >= np.float64(low)) & (values <= np.float64(high))


def all_within(values: np.ndarray, low: float, high: float) -> bool:
    """Quicker than `is_within`, as it makes no mask."""
    return not values.size or (low <= float(values.min()) and float(values.max()) <= high)


def require_within(
    name: str, values: np.ndarray, low: float, high: float, used: np.ndarray | bool = True
) -> None:
    """Only the rows that are `used` count."""
    if not all_within(values, low, high) and (wrong := used & ~is_within(values, low, high)).any():
        raise InputError(
            f"{name} holds {values[wrong][0]:g}, which is not in {low:g} to {high:g}; "
            "check its unit, or correct or remove it"
        )


def require_bounded(
    name: str,
    rows: Collection,
    fields: Iterable[str],
    largest: float,
    used: np.ndarray | bool = True,
) -> None:
    """`require_within` for several signed fields of the collection `name`."""
    for field in fields:
        require_within(f"{name}.{field}", rows[field], -largest, largest, used)


def pdg_codes(name: str, particles: Collection) -> np.ndarray:
    return whole_numbers(f"{name}.pdg", particles["pdg"], np.int32)


def flags(name: str, rows: Collection, field: str) -> np.ndarray:
    """Any whole number but 0 is true."""
    if rows[field].dtype == bool:
        return rows[field]
    return whole_numbers(f"{name}.{field}", rows[field], np.int64) != 0


def widened(schema: Schema, kinds: Mapping[str, Any]) -> Schema:
    """With types that also hold `kinds`, so that a result is not cut to an input's integers."""
    fields = {
        name: np.promote_types(kind, kinds[name]) if name in kinds else kind
        for name, kind in schema.fields.items()
    }
    return replace(schema, fields=fields)

"""Rows as numpy records, which a kernel passes to its helpers without counting references."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def records(columns: Mapping[str, Any]) -> np.ndarray:
    arrays = {name: np.asarray(values) for name, values in columns.items()}
    kind = np.dtype([(name, values.dtype) for name, values in arrays.items()], align=True)
    rows = np.empty(len(next(iter(arrays.values()))), kind)
    for name, values in arrays.items():
        rows[name] = values
    return rows


def filled(
    kernel: Callable[..., int], arguments: tuple[Any, ...], kind: np.dtype, guess: int
) -> np.ndarray:
    """The rows of a kernel that fills its last argument, and returns how many it needs."""
    out = np.empty(guess, kind)
    if (needed := kernel(*arguments, out)) > guess:
        out = np.empty(needed, kind)
        kernel(*arguments, out)
    return out[:needed]

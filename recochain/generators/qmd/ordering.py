"""Keeps the baryons roughly in order of z, so that pair loops can pass over distant ones."""

import numpy as np

from recochain.generators.qmd.state import CAPACITY, LANES, SIZE, Z
from recochain.jit import helper


@helper
def sort_along_beam(w: np.ndarray, baryons: int) -> None:
    """An insertion sort, as the last order is nearly right."""
    order, values = np.arange(baryons), w[Z : Z + baryons].copy()
    for i in range(1, baryons):
        z, j = values[i], np.uint64(i)
        while j > 0 and values[j - np.uint64(1)] > z:
            values[j], order[j] = values[j - np.uint64(1)], order[j - np.uint64(1)]
            j -= np.uint64(1)
        values[j], order[j] = z, i
    for row in range(0, SIZE, CAPACITY):
        for i in range(baryons):
            values[i] = w[np.uint64(row + order[i])]
        for i in range(baryons):
            w[np.uint64(row + i)] = values[i]


@helper
def first_within(w: np.ndarray, baryons: int, reach: float) -> np.ndarray:
    """For each baryon, an index below which none is within `reach`. It holds in any order."""
    first = np.empty(baryons, np.int64)
    lowest_from = np.empty(baryons, np.float32)
    lowest = np.float32(np.inf)
    for i in range(baryons - 1, -1, -1):
        lowest = lowest_from[i] = min(lowest, w[Z + i])
    block, highest = -LANES, np.float32(-np.inf)
    for i in range(baryons):
        while highest < lowest_from[i] - reach:
            block += LANES
            for j in range(block, min(block + LANES, baryons)):
                highest = max(highest, w[Z + j])
        first[i] = block
    return first


@helper(forceinline=True)
def aligned(index: int) -> int:
    """The same index, in a form that tells the compiler that it is small and not negative."""
    return index & (1024 - LANES)

"""Hits from the signals at the two ends of each strip."""

from typing import NamedTuple

import numpy as np

from recochain.jit import kernel
from recochain.strips.wall import StripTable

# From here on, a double is coarser than a strip's time resolution. It is 11 days.
LATEST_CLOCK_NS = 1e15


class Hits(NamedTuple):
    """In each event, by rising strip number."""

    offsets: np.ndarray
    strip: np.ndarray
    time: np.ndarray
    along: np.ndarray
    across: np.ndarray


@kernel
def pair_ends(
    strips: StripTable,
    delays: np.ndarray,
    signal_speed: float,
    offsets: np.ndarray,
    channel: np.ndarray,
    time: np.ndarray,
    t0: np.ndarray,
) -> tuple[Hits, int]:
    """Also returns the number of digis that were unusable: they have no such channel, or their
    time or their event's `t0` is not within `LATEST_CLOCK_NS`."""
    n_strips, size = len(strips.module), len(channel) // 2
    out = Hits(
        np.zeros(len(offsets), np.int64),
        np.empty(size + 1, np.int32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
    )
    earliest = np.full(2 * n_strips, np.inf)
    ns_per_cm = 1 / signal_speed
    n = unusable = 0
    for event in range(len(offsets) - 1):
        latest = LATEST_CLOCK_NS if abs(t0[event]) <= LATEST_CLOCK_NS else -1.0
        for i in range(np.uint64(offsets[event]), np.uint64(offsets[event + 1])):
            if 0 <= channel[i] < 2 * n_strips and abs(time[i]) <= latest:
                index = np.uint64(channel[i])
                earliest[index] = time[i] if time[i] < earliest[index] else earliest[index]
            else:
                unusable += 1
        first = n
        for each in range(n_strips):  # without a branch, which could not be predicted
            out.strip[np.uint64(n)] = each
            n += earliest[2 * each] + earliest[2 * each + 1] < np.inf
        for hit in range(np.uint64(first), np.uint64(n)):
            strip = np.uint32(out.strip[hit])
            low = earliest[2 * strip] - delays[2 * strip]
            high = earliest[2 * strip + 1] - delays[2 * strip + 1]
            out.time[hit] = (low + high - strips.length[strip] * ns_per_cm) / 2 - t0[event]
            out.along[hit] = strips.along[strip] + signal_speed * (low - high) / 2
            out.across[hit] = strips.across[strip]
        earliest[:] = np.inf
        out.offsets[event + 1] = n
    return Hits(out.offsets, out.strip[:n], out.time[:n], out.along[:n], out.across[:n]), unusable


def merge_neighbours(
    hits: Hits, module: np.ndarray, max_time: float, max_distance: float
) -> tuple[Hits, np.ndarray]:
    """Average each run of adjacent strips that agree in time and position, and count it."""
    starts_cluster = np.ones(len(hits.strip) + 1, bool)
    starts_cluster[1:-1] = ~(
        (np.diff(hits.strip) == 1)
        & (np.diff(module[hits.strip]) == 0)
        & (np.abs(np.diff(hits.time)) <= max_time)
        & (np.abs(np.diff(hits.along)) <= max_distance)
    )
    starts_cluster[hits.offsets] = True
    edges = np.flatnonzero(starts_cluster)
    starts, sizes = edges[:-1], np.diff(edges)
    time, along, across = (
        (np.add.reduceat(values, starts, dtype=float) / sizes).astype(np.float32)
        for values in (hits.time, hits.along, hits.across)
    )
    middle = hits.strip[starts + (sizes - 1) // 2]
    return Hits(np.searchsorted(edges, hits.offsets), middle, time, along, across), sizes

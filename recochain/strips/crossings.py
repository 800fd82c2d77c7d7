"""Finds where tracks cross a wall's modules."""

from typing import NamedTuple

import numpy as np

from recochain.jit import kernel
from recochain.random import STEP
from recochain.strips.wall import Wall

# A point farther than this from a module's plane is in another detector.
REACH = 30.0
# A track's points in one module are one crossing, unless it has left and come back.
_SAME_CROSSING_NS = 1.0
# Each point is compared with its track's crossings, so their number is bounded.
MOST_CROSSINGS = 1000
# From here on, float32 is coarser than a strip's time resolution.
LATEST_POINT_NS = 1e6
_CELLS = 96
# In place of a module's index.
OUT_OF_TIME, NOT_FINITE, OUTSIDE, IN_GAP = -4, -3, -2, -1


class ModuleMap(NamedTuple):
    """Each module's box, and the modules that touch each cell of a grid over the wall."""

    along: np.ndarray
    half_length: np.ndarray
    lower_edge: np.ndarray
    z: np.ndarray
    first_strip: np.ndarray
    n_strips: np.ndarray
    pitch: float
    sensitive_share: float
    grid_origin: tuple[float, float]
    cells_per_cm: tuple[float, float]
    cell_offsets: np.ndarray
    cell_modules: np.ndarray


class Points(NamedTuple):
    """Points with their place on the wall. `row` is in pitches from the module's edge."""

    offsets: np.ndarray
    module: np.ndarray
    row: np.ndarray
    along: np.ndarray
    time: np.ndarray


def module_map(wall: Wall) -> ModuleMap:
    strips, pitch = wall.strips, wall.strip.pitch
    _, first, counts = np.unique(strips.module, return_index=True, return_counts=True)
    along, half = strips.along[first], strips.length[first] / 2
    lower = strips.across[first] - pitch / 2
    origin, scale, touches = [], [], []
    for low, high in ((along - half, along + half), (lower, lower + counts * pitch)):
        origin.append(float(low.min()))
        scale.append(float(_CELLS / (high.max() - low.min())))
        cell = np.arange(_CELLS)[:, None]
        first_cell, last_cell = (np.floor((edge - origin[-1]) * scale[-1]) for edge in (low, high))
        touches.append((cell >= first_cell) & (cell <= last_cell))
    cells, modules = np.nonzero((touches[0][:, None] & touches[1][None]).reshape(_CELLS**2, -1))
    return ModuleMap(
        along,
        half,
        lower,
        strips.z[first],
        first,
        counts,
        pitch,
        wall.strip.sensitive_width / pitch,
        (origin[0], origin[1]),
        (scale[0], scale[1]),
        np.searchsorted(cells, np.arange(_CELLS**2 + 1)).astype(np.uint32),
        modules.astype(np.uint32),
    )


@kernel
def locate(
    modules: ModuleMap, along: np.ndarray, across: np.ndarray, z: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's module, or why it has none, and its row there."""
    found, found_row = np.empty(len(z), np.int32), np.empty(len(z), np.float32)
    rows_per_cm = 1 / modules.pitch
    for i in range(len(z)):
        u = (along[i] - modules.grid_origin[0]) * modules.cells_per_cm[0]
        v = (across[i] - modules.grid_origin[1]) * modules.cells_per_cm[1]
        module, row, nearest = OUTSIDE, 0.0, np.inf
        if not np.isfinite(u + v + z[i] + time[i]):
            module = NOT_FINITE
        elif abs(time[i]) > LATEST_POINT_NS:
            module = OUT_OF_TIME
        elif 0 <= u < _CELLS and 0 <= v < _CELLS:
            # Unsigned indices spare numba's handling of negative ones.
            cell, module = np.uint32(int(u) * _CELLS + int(v)), IN_GAP
            for slot in range(modules.cell_offsets[cell], modules.cell_offsets[cell + 1]):
                m = modules.cell_modules[slot]
                shift = abs(along[i] - modules.along[m])
                rows = (across[i] - modules.lower_edge[m]) * rows_per_cm
                # Where modules overlap the nearer plane wins, and then the nearer centre.
                distance = abs(z[i] - modules.z[m]) + 1e-6 * shift
                inside = (
                    (shift <= modules.half_length[m]) & (rows >= 0) & (rows < modules.n_strips[m])
                )
                if inside & (distance < nearest):
                    module, row, nearest = m, rows, distance
        if module >= 0 and nearest > REACH:
            module = OUTSIDE
        elif module >= 0 and abs(row - int(row) - 0.5) > modules.sensitive_share / 2:
            module = IN_GAP
        found[i], found_row[i] = module, row
    return found, found_row


@kernel
def earliest_points(
    offsets: np.ndarray, module: np.ndarray, track: np.ndarray, time: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.int64]:
    """The offsets of the crossings, and the index of each one's earliest point.

    The third result is -1, or else the point that passed `MOST_CROSSINGS` and ended the search.
    """
    crossing_offsets = np.zeros(len(offsets), np.int64)
    earliest = np.empty(len(time), np.int64)
    # A hash table by track, as a track's points need not be next to each other. Entries of
    # earlier events are told by their index, so it is never cleared.
    buckets = 256
    for event in range(len(offsets) - 1):
        while buckets < 2 * (offsets[event + 1] - offsets[event]):
            buckets *= 2
    newest = np.full(buckets, -1, np.int64)
    older = np.empty(len(time), np.int64)
    n = 0
    for event in range(len(offsets) - 1):
        first = n
        for i in range(np.uint64(offsets[event]), np.uint64(offsets[event + 1])):
            if module[i] < 0:
                continue
            if track[i] < 0:
                earliest[np.uint64(n)] = i
                n += 1
                continue
            # Small numbers seldom collide, and large ones are scattered whatever their stride.
            scatter = np.uint64(track[i] >> 11) * STEP >> np.uint64(32)
            bucket = (np.uint64(track[i]) + scatter) & np.uint64(buckets - 1)
            same, elsewhere = newest[bucket], 0
            while same >= first:
                j = earliest[same]
                if track[j] == track[i]:
                    if module[j] == module[i] and abs(time[j] - time[i]) < _SAME_CROSSING_NS:
                        if time[i] < time[j]:
                            earliest[same] = i
                        break
                    elsewhere += 1
                same = older[same]
            if same < first:
                if elsewhere == MOST_CROSSINGS:
                    return crossing_offsets, earliest[:n], np.int64(i)
                earliest[np.uint64(n)], older[np.uint64(n)], newest[bucket] = i, newest[bucket], n
                n += 1
        crossing_offsets[event + 1] = n
    return crossing_offsets, earliest[:n], np.int64(-1)

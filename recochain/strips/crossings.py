"""Finds where tracks cross a wall's modules."""

from typing import NamedTuple

import numpy as np

from recochain.jit import kernel
from recochain.strips.wall import Wall

# A point farther than this from a module's plane is in another detector.
REACH = 30.0
# A track's points in one module are one crossing, unless it has left and come back.
_SAME_CROSSING_NS = 1.0
_CELLS = 96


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


class Crossings(NamedTuple):
    """`point` is the earliest point of each crossing, and `row` is in pitches from the edge."""

    offsets: np.ndarray
    point: np.ndarray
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
        np.searchsorted(cells, np.arange(_CELLS**2 + 1)).astype(np.int32),
        modules.astype(np.int32),
    )


@kernel
def find_crossings(
    modules: ModuleMap,
    offsets: np.ndarray,
    along: np.ndarray,
    across: np.ndarray,
    z: np.ndarray,
    time: np.ndarray,
    track: np.ndarray,
) -> tuple[Crossings, int, int, int]:
    """Also returns how many points were not finite, outside the wall, and in its gaps."""
    size, n_events = len(time), len(offsets) - 1
    out = Crossings(
        np.zeros(n_events + 1, np.int64),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
        np.empty(size, np.float32),
    )
    # A hash table by track, as a track's points need not be next to each other. Entries of
    # earlier events are told by their index, so it is never cleared.
    buckets = 256
    for event in range(n_events):
        while buckets < 2 * (offsets[event + 1] - offsets[event]):
            buckets *= 2
    newest = np.full(buckets, -1, np.int64)
    older = np.empty(size, np.int64)
    n = not_finite = outside = in_gaps = 0
    for event in range(n_events):
        start, first = offsets[event], n
        for i in range(start, offsets[event + 1]):
            if not np.isfinite(np.float64(along[i]) + across[i] + z[i] + time[i]):
                not_finite += 1
                continue
            u = (along[i] - modules.grid_origin[0]) * modules.cells_per_cm[0]
            v = (across[i] - modules.grid_origin[1]) * modules.cells_per_cm[1]
            if not (0 <= u < _CELLS and 0 <= v < _CELLS):
                outside += 1
                continue
            cell = int(u) * _CELLS + int(v)
            module, row, nearest = -1, 0.0, np.inf
            for slot in range(modules.cell_offsets[cell], modules.cell_offsets[cell + 1]):
                m = modules.cell_modules[slot]
                shift = abs(along[i] - modules.along[m])
                rows = (across[i] - modules.lower_edge[m]) / modules.pitch
                # Where modules overlap the nearer plane wins, and then the nearer centre.
                distance = abs(z[i] - modules.z[m]) + 1e-6 * shift
                inside = (shift <= modules.half_length[m]) & (0 <= rows < modules.n_strips[m])
                if inside & (distance < nearest):
                    module, row, nearest = m, rows, distance
            if module < 0 or abs(row - int(row) - 0.5) > modules.sensitive_share / 2:
                in_gaps += 1
                continue
            if nearest > REACH:
                outside += 1
                continue
            bucket = track[i] & (buckets - 1)
            same = newest[bucket] if track[i] >= 0 else -1
            while same >= first and not (
                track[start + out.point[same]] == track[i]
                and out.module[same] == module
                and abs(out.time[same] - time[i]) < _SAME_CROSSING_NS
            ):
                same = older[same]
            if same < first:
                same, older[n], newest[bucket] = n, newest[bucket], n
                n += 1
            elif out.time[same] <= time[i]:
                continue
            out.point[same], out.module[same], out.row[same] = i - start, module, row
            out.along[same], out.time[same] = along[i] - modules.along[module], time[i]
        out.offsets[event + 1] = n
    return out, not_finite, outside, in_gaps

"""Follows tracks along their helices to the ECal's clusters."""

import math
from typing import NamedTuple

import numpy as np

from recochain.jit import helper, kernel

_WINDOW_SIGMAS = 3.5


class Helices(NamedTuple):
    """Each starts at (x, y, z) in the direction `phi`. `turn` is +1 for anticlockwise."""

    x: np.ndarray
    y: np.ndarray
    z: np.ndarray
    phi: np.ndarray
    radius: np.ndarray
    turn: np.ndarray
    pt: np.ndarray
    dz_ds: np.ndarray


class Clusters(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    z: np.ndarray


@helper
def _arc(radius: float, chord: float) -> float:
    """The transverse path to a point. A point just out of reach counts as the farthest one."""
    return 2 * radius * math.asin(min(chord / (2 * radius), 1.0))


@kernel
def nearest_clusters(
    tracks: Helices, track_offsets: np.ndarray, clusters: Clusters, cluster_offsets: np.ndarray
) -> np.ndarray:
    """For each track, the row of the nearest cluster inside its window, or -1."""
    nearest = np.full(len(tracks.x), -1, np.int64)
    for event in range(len(track_offsets) - 1):
        for i in range(track_offsets[event], track_offsets[event + 1]):
            radius, pt, slope = tracks.radius[i], tracks.pt[i], tracks.dz_ds[i]
            if not 0 < radius < np.inf:
                continue
            centre_x = tracks.x[i] - tracks.turn[i] * radius * math.sin(tracks.phi[i])
            centre_y = tracks.y[i] + tracks.turn[i] * radius * math.cos(tracks.phi[i])
            ahead_x, ahead_y = math.cos(tracks.phi[i]), math.sin(tracks.phi[i])
            # The widths along z that mpdroot uses: 4.7 cm at 0.2 GeV/c, and 2 cm at 1 GeV/c.
            sigma = math.hypot(1.8, 0.87 / pt)
            best = _WINDOW_SIGMAS**2
            inner, outer = radius - _WINDOW_SIGMAS * sigma, radius + _WINDOW_SIGMAS * sigma
            inner_squared, outer_squared = max(inner, 0.0) ** 2, outer**2
            for j in range(cluster_offsets[event], cluster_offsets[event + 1]):
                squared = (clusters.x[j] - centre_x) ** 2 + (clusters.y[j] - centre_y) ** 2
                if not (squared > inner_squared) & (squared < outer_squared):
                    continue
                dx, dy = clusters.x[j] - tracks.x[i], clusters.y[j] - tracks.y[i]
                # The circle meets the barrel twice, and the track arrives on its first half.
                if dx * ahead_x + dy * ahead_y < -_WINDOW_SIGMAS * sigma:
                    continue
                dz = clusters.z[j] - tracks.z[i] - slope * _arc(radius, math.hypot(dx, dy))
                pull = ((math.sqrt(squared) - radius) ** 2 + dz * dz / (1 + slope**2)) / sigma**2
                if pull < best:
                    best, nearest[i] = pull, j
    return nearest


@kernel
def path_lengths(tracks: Helices, clusters: Clusters, rows: np.ndarray) -> np.ndarray:
    """The length of each track up to the cluster in `rows`; NaN where that is -1."""
    lengths = np.full(len(rows), np.nan)
    for i, j in enumerate(rows):
        if j >= 0:
            chord = math.hypot(clusters.x[j] - tracks.x[i], clusters.y[j] - tracks.y[i])
            lengths[i] = _arc(tracks.radius[i], chord) * math.hypot(1, tracks.dz_ds[i])
    return lengths

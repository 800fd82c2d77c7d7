"""The signals that crossings and noise make at the ends of the strips."""

from typing import NamedTuple

import numpy as np

from recochain.jit import helper, kernel
from recochain.streams import normal, poisson, uniform
from recochain.strips.crossings import ModuleMap, Points

NOISE = -1


class Response(NamedTuple):
    """`delays` is by channel and `lengths` and `centres` by strip. `cluster_cdf` ends with 1."""

    delays: np.ndarray
    lengths: np.ndarray
    centres: np.ndarray
    longest: float
    signal_speed: float
    time_resolution: float
    efficiency: float
    cluster_cdf: np.ndarray
    noise_per_event: float
    window: float


@kernel
def make_digis(
    points: Points,
    crossing_offsets: np.ndarray,
    crossings: np.ndarray,
    modules: ModuleMap,
    response: Response,
    t0: np.ndarray,
    signal_keys: np.ndarray,
    noise_keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return offsets, channel, time and point. The earliest signal on a channel is kept."""
    delays, lengths, centres = response.delays, response.lengths, response.centres
    n_events, n_strips, largest_cluster = len(t0), len(lengths), len(response.cluster_cdf)
    capacity = most_fired = 0
    for event in range(n_events):
        n_crossings = crossing_offsets[event + 1] - crossing_offsets[event]
        n_noise = poisson(noise_keys[event], response.noise_per_event)[1]
        most_fired = max(most_fired, largest_cluster * n_crossings + n_noise)
        capacity += 2 * min(n_strips, largest_cluster * n_crossings + n_noise)
    offsets = np.zeros(n_events + 1, np.int64)
    channel = np.empty(capacity, np.int32)
    time = np.empty(capacity, np.float32)
    point = np.empty(capacity, np.int32)
    # One event's fired strips, each with the point that fired it.
    fired = np.empty((most_fired, 2), np.int64)
    # Where each strip's two digis are. An index from an earlier event means that it is silent.
    place = np.full(n_strips, -1, np.int64)
    ns_per_cm = 1 / response.signal_speed
    n = 0
    for event in range(n_events):
        first = n
        own = crossings[crossing_offsets[event] : crossing_offsets[event + 1]]
        state, n_fired = _fire_clusters(points, own, modules, response, signal_keys[event], fired)
        noise_state, n_noise = poisson(noise_keys[event], response.noise_per_event)
        for k in range(n_fired + n_noise):
            if k < n_fired:
                strip, i = np.uint64(fired[k, 0]), np.uint64(fired[k, 1])
                along = points.along[i] - centres[strip]
                start, source = np.float64(points.time[i]), fired[k, 1] - points.offsets[event]
            else:
                strip, along = np.uint64(0), np.inf
                while abs(along) > lengths[strip] / 2:  # so that a longer strip has more noise
                    noise_state, u = uniform(noise_state)
                    noise_state, v = uniform(noise_state)
                    strip, along = np.uint64(u * n_strips), (v - 0.5) * response.longest
                noise_state, u = uniform(noise_state)
                start, source = t0[event] + u * response.window, NOISE
            is_new = place[strip] < first
            place[strip] = slot = n if is_new else place[strip]
            n += 2 * is_new
            for end in range(2):
                state, smearing = normal(state)
                number, digi = np.uint64(2 * np.int64(strip) + end), np.uint64(slot + end)
                path = lengths[strip] / 2 + (1 - 2 * end) * along
                leading = (
                    start + path * ns_per_cm + delays[number] + response.time_resolution * smearing
                )
                if is_new or leading < time[digi]:
                    channel[digi], time[digi], point[digi] = number, leading, source
        offsets[event + 1] = n
    return offsets, channel[:n], time[:n], point[:n]


@helper(inline="always")
def _fire_clusters(
    points: Points,
    crossings: np.ndarray,
    modules: ModuleMap,
    response: Response,
    state: np.uint64,
    fired: np.ndarray,
) -> tuple[np.uint64, int]:
    """List the strips nearest to each crossing, as far as its module reaches.

    Nothing here branches on a random number, since a processor cannot predict those.
    """
    cdf, n = response.cluster_cdf, 0
    for i in crossings:
        state, u = uniform(state)
        size = 1
        for k in range(len(cdf) - 1):
            size += u >= response.efficiency * cdf[k]
        module = np.uint64(points.module[i])
        rows = modules.n_strips[module]
        lowest = min(int(np.floor(points.row[i] - size / 2 + 0.5)), rows - 1)
        low = modules.first_strip[module] + max(lowest, 0)
        for k in range(len(cdf)):
            fired[np.uint64(n + k), 0], fired[np.uint64(n + k), 1] = low + k, i
        n += (min(lowest + size, rows) - max(lowest, 0)) * (u < response.efficiency)
    return state, n

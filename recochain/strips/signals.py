"""The signals that crossings and noise make at the ends of the strips."""

from typing import NamedTuple

import numpy as np

from recochain.jit import kernel
from recochain.streams import normal, poisson, uniform
from recochain.strips.crossings import Crossings, ModuleMap

NOISE = -1


class Response(NamedTuple):
    """`delays` is by channel and `lengths` by strip. `cluster_cdf` ends with 1."""

    delays: np.ndarray
    lengths: np.ndarray
    signal_speed: float
    time_resolution: float
    efficiency: float
    cluster_cdf: np.ndarray
    noise_per_event: float
    window: float


@kernel
def make_digis(
    crossings: Crossings,
    modules: ModuleMap,
    response: Response,
    t0: np.ndarray,
    signal_keys: np.ndarray,
    noise_keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return offsets, channel, time and point. The earliest signal on a channel is kept."""
    n_events, n_strips = len(t0), len(response.lengths)
    largest_cluster = len(response.cluster_cdf)
    capacity = 0
    for event in range(n_events):
        n_crossings = crossings.offsets[event + 1] - crossings.offsets[event]
        n_noise = poisson(noise_keys[event], response.noise_per_event)[1]
        capacity += 2 * min(n_strips, largest_cluster * n_crossings + n_noise)
    offsets = np.zeros(n_events + 1, np.int64)
    channel = np.empty(capacity, np.int32)
    time = np.empty(capacity, np.float32)
    point = np.empty(capacity, np.int32)
    # Where each strip's two digis are. An index from an earlier event means that it is silent.
    place = np.full(n_strips, -1, np.int64)
    area_cdf = np.cumsum(response.lengths) / response.lengths.sum()
    ns_per_cm = 1 / response.signal_speed
    n = 0
    for event in range(n_events):
        first, state = n, signal_keys[event]
        noise_state, n_noise = poisson(noise_keys[event], response.noise_per_event)
        last = crossings.offsets[event + 1]
        for i in range(crossings.offsets[event], last + n_noise):
            if i < last:
                state, u = uniform(state)
                if u >= response.efficiency:
                    continue
                size = 1
                for k in range(largest_cluster - 1):
                    size += u >= response.efficiency * response.cluster_cdf[k]
                # The strips nearest to the crossing fire, as far as the module reaches.
                module = crossings.module[i]
                lowest = int(np.floor(crossings.row[i] - size / 2 + 0.5))
                lowest = min(lowest, modules.n_strips[module] - 1)
                low = modules.first_strip[module] + max(lowest, 0)
                high = modules.first_strip[module] + min(lowest + size, modules.n_strips[module])
                along, start = np.float64(crossings.along[i]), np.float64(crossings.time[i])
                source = crossings.point[i]
            else:
                noise_state, u = uniform(noise_state)
                low = min(np.searchsorted(area_cdf, u), n_strips - 1)
                high = low + 1
                noise_state, u = uniform(noise_state)
                along = (u - 0.5) * response.lengths[low]
                noise_state, u = uniform(noise_state)
                start, source = t0[event] + u * response.window, np.int32(NOISE)
            for strip in range(low, high):
                is_new = place[strip] < first
                if is_new:
                    place[strip] = n
                    n += 2
                for end in range(2):
                    state, smearing = normal(state)
                    path = response.lengths[strip] / 2 + (1 - 2 * end) * along
                    delay = response.delays[2 * strip + end] + response.time_resolution * smearing
                    leading = start + path * ns_per_cm + delay
                    digi = place[strip] + end
                    if is_new or leading < time[digi]:
                        channel[digi], time[digi], point[digi] = 2 * strip + end, leading, source
        offsets[event + 1] = n
    return offsets, channel[:n], time[:n], point[:n]

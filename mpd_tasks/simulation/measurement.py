"""Measures each track, as many times as it has copies."""

import math
from typing import Any

import numpy as np

from mpd_tasks.simulation.sampling import (
    dedx_unlikeness,
    ecal_unlikeness,
    fatal_unlikeness,
    survival,
    tof_unlikeness,
)
from mpd_tasks.simulation.signals import exponential, gaussian, matched_cluster, matched_hit
from mpd_tasks.track_fields import DTYPES, PAPER_INPUTS
from recochain.constants import LIGHT_SPEED
from recochain.jit import helper, kernel
from recochain.streams import uniform

# `source` is the row of the particle.
MEASURED = np.dtype(
    [("source", np.int64), *((name, DTYPES[name]) for name in (*PAPER_INPUTS, "weight"))],
    align=True,
)
FEWEST_HITS = 5


@kernel
def measure(
    particles: np.ndarray,
    at_tof: np.ndarray,
    at_ecal: np.ndarray,
    hits: np.ndarray,
    clusters: np.ndarray,
    parts: tuple[Any, Any, Any, Any],
    all_rows: int,
    out: np.ndarray,
) -> int:
    """Returns the number of tracks, of which `out` gets those that it has room for.

    A copy has the weight `light`, and survives the roulette with a chance of at least `least`.
    """
    tpc, dedx, tof, ecal = parts
    n = 0
    for i in range(len(particles)):
        own = particles[i]
        state, u = uniform(own.key)
        for _ in range(int(own.weight / own.light + u)):
            state, u = uniform(state)
            fatal = fatal_unlikeness(u, own.least)
            state, lost = exponential(state)
            n_hits = own.rows - int(lost * (tpc.lost_hits + tpc.lost_hits_per_track * own.crowd))
            if n_hits < FEWEST_HITS:
                continue
            shortness = all_rows / n_hits
            state, log_dedx = _log_dedx(state, own, dedx, shortness)
            unlikeness = dedx_unlikeness(log_dedx - own.log_dedx_of_electrons, own.p, shortness)
            if unlikeness > fatal:
                continue
            state, time = matched_hit(state, own, at_tof[i], tof, hits)
            beta_tof = _beta(at_tof[i].length, time)
            unlikeness += tof_unlikeness(beta_tof)
            if unlikeness > fatal:
                continue
            state, u = uniform(state)
            blur = tpc.tail_width if u < tpc.tail_share else 1.0
            state, error = gaussian(state)
            p = own.p / abs(own.charge) * math.exp(error * blur * own.p_width * shortness)
            state, time, energy = matched_cluster(state, own, at_ecal[i], ecal, clusters)
            unlikeness += ecal_unlikeness(energy / p, p)
            if unlikeness > fatal:
                continue
            state, across = gaussian(state)
            state, along = gaussian(state)
            if n < len(out):
                track = out[n]
                track.source, track.weight = i, own.light / survival(unlikeness, own.least)
                track.p, track.phi, track.eta = p, own.phi, own.eta
                track.n_hits, track.dedx = n_hits, math.exp(log_dedx)
                track.beta_tof, track.beta_ecal = beta_tof, _beta(at_ecal[i].length, time)
                track.e_over_p = energy / p
                _point_back(track, own, across * blur, along * blur, math.sqrt(shortness))
            n += 1
    return n


@helper
def _beta(length: float, time: float) -> float:
    return length / (LIGHT_SPEED * time)


@helper
def _log_dedx(state: np.uint64, own: Any, dedx: Any, shortness: float) -> tuple[np.uint64, float]:
    state, error = gaussian(state)
    value = own.log_dedx + error * own.dedx_width * math.sqrt(shortness)
    state, u = uniform(state)
    if u < dedx.tail_share:
        value -= dedx.tail_length * math.log(u / dedx.tail_share)
    state, u = uniform(state)
    if u < dedx.merged_per_track * own.crowd:
        state, shared = exponential(state)
        value = math.log(math.exp(value) + shared * dedx.merged_signal)
    return state, value


@helper
def _point_back(track: Any, own: Any, across: float, along: float, widening: float) -> None:
    xy_width, z_width = own.xy_width * widening, own.z_width * widening
    xy, z = own.dca_xy + across * xy_width, own.dca_z + along * z_width
    track.dca_x, track.dca_z = -xy * math.sin(own.phi), z
    track.chi2_vertex = (xy / xy_width) ** 2 + (z / z_width) ** 2

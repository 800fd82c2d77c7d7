"""What particles leave in the TOF and the ECal, and which signal a track is given.

A track's neighbours are drawn from the event's real signals in the same ring of the barrel, at
that ring's density. Its own family is left out, so that a weighted copy meets what the real
particle would.
"""

import math
from typing import Any

import numpy as np

from mpd_tasks.simulation.kinematics import kept_share
from recochain.jit import helper, kernel
from recochain.streams import normal, uniform

SIGNAL = np.dtype([("time", float), ("energy", float), ("family", np.int64)])


@helper
def exponential(state: np.uint64) -> tuple[np.uint64, float]:
    state, u = uniform(state)
    return state, -math.log(u)


@helper
def gaussian(state: np.uint64) -> tuple[np.uint64, float]:
    """`normal`, compiled once and not at each use."""
    return normal(state)


@helper
def _timed(
    state: np.uint64, time: float, barrel: Any, late_share: float
) -> tuple[np.uint64, float]:
    state, error = gaussian(state)
    state, u = uniform(state)
    if u < late_share:
        time -= barrel.late_time * math.log(u / late_share)
    return state, time + barrel.time_resolution * error


@helper
def _hit(state: np.uint64, arrival: Any, tof: Any) -> tuple[np.uint64, float]:
    """The time of a particle's own hit, or NaN."""
    state, u = uniform(state)
    if math.isnan(arrival.time) or u > tof.efficiency:
        return state, np.nan
    return _timed(state, arrival.time, tof, tof.late_share)


@helper
def _cluster(
    state: np.uint64, own: Any, arrival: Any, ecal: Any, kept: float
) -> tuple[np.uint64, float, float, bool]:
    """The time (or NaN) and the energy of its own cluster, and whether it is a hadron's shower."""
    state, u = uniform(state)
    if math.isnan(arrival.time) or u > ecal.efficiency:
        return state, np.nan, 0.0, False
    state, u = uniform(state)
    state, spread = gaussian(state)
    showers = own.is_hadron and u < ecal.shower_share
    if own.is_electromagnetic:
        # A radiated photon counts only if the electron lands near it.
        energy = own.available * (1.0 if arrival.shift < kept * ecal.merge_distance else kept)
        if u < ecal.leaking_share:
            energy *= (u / ecal.leaking_share) ** ecal.leakage
    else:
        crossing = ecal.ionisation * own.charge**2 / own.beta**2
        energy = min(
            crossing * math.exp(ecal.ionisation_width * spread), ecal.stopping_share * own.kinetic
        )
    if showers:
        state, depth = uniform(state)
        state, spread = gaussian(state)
        is_exchange = u < ecal.shower_share * ecal.exchange_share
        median = ecal.exchange_median if is_exchange else ecal.shower_median
        share = 1 / (1 + (1 / median - 1) * math.exp(ecal.shower_width * spread))
        energy = depth * energy + share * (own.available - depth * energy)
    state, error = gaussian(state)
    energy += error * math.sqrt(ecal.stochastic**2 * energy + (ecal.constant * energy) ** 2)
    state, time = _timed(state, arrival.time, ecal, showers * ecal.late_share)
    return state, time if energy > ecal.threshold else np.nan, energy, showers


@kernel
def leave_signals(
    particles: np.ndarray,
    at_tof: np.ndarray,
    at_ecal: np.ndarray,
    tof: Any,
    ecal: Any,
    hits: np.ndarray,
    clusters: np.ndarray,
) -> None:
    for i in range(len(particles)):
        own = particles[i]
        state, hits[i].time = _hit(own.key, at_tof[i], tof)
        _, clusters[i].time, clusters[i].energy, _ = _cluster(state, own, at_ecal[i], ecal, 1.0)
        hits[i].family = clusters[i].family = own.family


@helper
def _residual(state: np.uint64, arrival: Any) -> tuple[np.uint64, float, float]:
    """How far its own signal lies from a track, and the share of its energy that it kept."""
    state, kept = kept_share(state, arrival.radiation)
    state, squared = exponential(state)
    scattered = 2 * squared * (arrival.sigma * arrival.grazing) ** 2
    return state, math.sqrt(scattered + (arrival.shift * (1 / kept - 1)) ** 2), kept


@helper
def _neighbour(
    state: np.uint64, own: Any, arrival: Any, signals: np.ndarray
) -> tuple[np.uint64, float, float, float]:
    """The distance, time and energy of the nearest other signal."""
    state, u = uniform(state)
    state, area = exponential(state)
    if arrival.neighbours > 0:
        other = signals[arrival.first + int(u * arrival.neighbours)]
        if other.family != own.family:
            return state, math.sqrt(area / (np.pi * arrival.density)), other.time, other.energy
    return state, np.inf, np.nan, 0.0


@helper
def matched_hit(
    state: np.uint64, own: Any, arrival: Any, tof: Any, hits: np.ndarray
) -> tuple[np.uint64, float]:
    """The time of the nearest hit in the window, or NaN."""
    state, time = _hit(state, arrival, tof)
    state, residual, _ = _residual(state, arrival)
    state, distance, other_time, _ = _neighbour(state, own, arrival, hits)
    if math.isnan(time) or distance < residual:
        time, residual = other_time, distance
    return state, time if residual < tof.window else np.nan


@helper
def matched_cluster(
    state: np.uint64, own: Any, arrival: Any, ecal: Any, clusters: np.ndarray
) -> tuple[np.uint64, float, float]:
    """The time and the energy of the nearest cluster in the window, or NaN."""
    state, residual, kept = _residual(state, arrival)
    state, time, energy, showers = _cluster(state, own, arrival, ecal, kept)
    state, distance, other_time, other_energy = _neighbour(state, own, arrival, clusters)
    if showers:
        residual *= ecal.shower_spread
    if not math.isnan(time) and distance < ecal.merge_distance:
        share = other_energy / (energy + other_energy)
        time, energy = time + share * (other_time - time), energy + other_energy
        residual += share * (distance - residual)
    elif math.isnan(time) or distance < residual:
        time, energy, residual = other_time, other_energy, distance
    if residual < ecal.window_sigmas * arrival.sigma:
        return state, time, energy
    return state, np.nan, np.nan

"""Carries charged particles from the target through the field and the material."""

import math
from typing import NamedTuple

import numpy as np

from cee_tasks.simulation.spectrometer import Steps
from recochain.constants import CURVATURE, ELECTRON_MASS, LIGHT_SPEED
from recochain.jit import helper, kernel
from recochain.streams import normal, uniform
from recochain.vectors import (
    Vector,
    boosted,
    direction,
    dot,
    energy_of,
    pair_momentum,
    scaled,
    turned,
)

_MUON_MASS = 0.1056583755
# The constant K of the Bethe formula, in GeV cm2 / g.
_BETHE = 0.000307075


class Tracks(NamedTuple):
    """`decay_length` is c times the lifetime. A pion leaves a muon; other decays leave nothing."""

    px: np.ndarray
    py: np.ndarray
    pz: np.ndarray
    mass: np.ndarray
    charge: np.ndarray
    decay_length: np.ndarray
    is_pion: np.ndarray
    key: np.ndarray


@kernel
def propagate(tracks: Tracks, steps: Steps, n_planes: int) -> np.ndarray:
    """For each track and plane: x, y and time there, or NaN if it never arrives."""
    arrivals = np.full((len(tracks.px), n_planes, 3), np.nan, np.float32)
    for i in range(len(tracks.px)):
        p, mass, charge = (
            (tracks.px[i], tracks.py[i], tracks.pz[i]),
            tracks.mass[i],
            tracks.charge[i],
        )
        state, u = uniform(tracks.key[i])
        # The path that is left before the decay, divided by beta gamma.
        life = -tracks.decay_length[i] * math.log(u)
        x = y = z = time = crossed = 0.0
        step = plane = 0
        while step < len(steps.z) and p[2] > 0:
            size = math.sqrt(dot(p, p))
            dz, bend = steps.z[step] - z, -CURVATURE * charge * steps.tesla[step]
            dx, dy, path, onward = _flight(p, bend, dz)
            if not path >= 0:
                break
            decays = path > life * size / mass
            if decays:
                dz *= life * size / mass / path
                dx, dy, path, onward = _flight(p, bend, dz)
            x, y, z, p = x + dx, y + dy, z + dz, onward
            time += path * energy_of(p, mass) / (size * LIGHT_SPEED)
            life -= path * mass / size
            if decays:
                if not tracks.is_pion[i]:
                    break
                state, p = _muon(state, p, mass)
                mass, life = _MUON_MASS, np.inf
                continue
            if steps.is_plane[step]:
                arrivals[i, plane] = x, y, time
                plane += 1
            slant = size / p[2]
            state, p = _scattered(state, p, mass, charge, crossed, steps.radiation[step] * slant)
            crossed += steps.radiation[step] * slant
            p = _slowed(p, mass, charge, steps.electrons[step] * slant, steps.excitation[step])
            step += 1
    return arrivals


@helper
def _flight(p: Vector, bend: float, dz: float) -> tuple[float, float, float, Vector]:
    """The exact helix about y, over which px grows by `bend` for each cm of z. Returns the
    shift in x and y, the path (NaN if it curls back), and the new momentum."""
    px = p[0] + bend * dz
    in_plane = math.hypot(p[0], p[2])
    pz = np.sqrt(in_plane**2 - px**2)
    dx = dz * (p[0] + px) / (p[2] + pz)
    chord = math.hypot(dx, dz)
    half_angle_sine = abs(bend) * chord / (2 * in_plane)
    arc = chord * (math.asin(half_angle_sine) / half_angle_sine if half_angle_sine > 1e-6 else 1.0)
    return dx, arc * p[1] / in_plane, arc * math.sqrt(dot(p, p)) / in_plane, (px, p[1], pz)


@helper
def _muon(state: np.uint64, p: Vector, pion_mass: float) -> tuple[np.uint64, Vector]:
    state, u = uniform(state)
    state, v = uniform(state)
    at_rest = scaled(direction(u, v), pair_momentum(pion_mass, _MUON_MASS, 0.0))
    return state, boosted(
        at_rest, energy_of(at_rest, _MUON_MASS), scaled(p, 1 / energy_of(p, pion_mass))
    )


@helper
def _highland_variance(radiation: float, charge_over_beta: float) -> float:
    """Of the plane angle, in units of (13.6 MeV z / beta p)^2."""
    if radiation <= 0:
        return 0.0
    return radiation * (1 + 0.038 * math.log(radiation * charge_over_beta**2)) ** 2


@helper
def _scattered(
    state: np.uint64, p: Vector, mass: float, charge: float, crossed: float, radiation: float
) -> tuple[np.uint64, Vector]:
    """Highland's formula does not add up over thin layers, so each gets what the total gains."""
    size = math.sqrt(dot(p, p))
    ratio = charge * energy_of(p, mass) / size
    gain = _highland_variance(crossed + radiation, ratio) - _highland_variance(crossed, ratio)
    state, first = normal(state)
    state, second = normal(state)
    angle = 0.0136 * abs(ratio) / size * math.sqrt(max(gain, 0.0) * (first**2 + second**2))
    onward = turned(scaled(p, 1 / size), math.cos(angle), math.atan2(first, second))
    return state, scaled(onward, size)


@helper
def _slowed(p: Vector, mass: float, charge: float, electrons: float, excitation: float) -> Vector:
    """The mean Bethe loss. A particle that stops has no momentum left."""
    squared, energy = dot(p, p), energy_of(p, mass)
    beta_squared = squared / energy**2
    stopping = math.log(2 * ELECTRON_MASS * squared / mass**2 / excitation) - beta_squared
    left = energy - _BETHE * charge**2 * electrons / beta_squared * max(stopping, 1.0)
    return scaled(p, math.sqrt((left**2 - mass**2) / squared) if left > mass else 0.0)

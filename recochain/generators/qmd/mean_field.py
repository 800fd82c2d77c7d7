"""The forces between Gaussian packets: Skyrme, symmetry and Coulomb.

With u_i the density of the other packets at packet i, in units of the saturation density,

    V = sum(alpha u_i / 2 + beta u_i^gamma / (gamma + 1)) + symmetry + Coulomb.
"""

import math
from typing import NamedTuple

import numpy as np

from recochain.generators.qmd.ordering import aligned, first_within
from recochain.generators.qmd.state import (
    CAPACITY,
    CHARGE,
    COARSE,
    FINE,
    FX,
    FY,
    FZ,
    LANES,
    PACKET_VARIANCE,
    X,
    Y,
    Z,
    accumulate,
    falloff,
    get,
    padded,
    put,
)
from recochain.jit import helper
from recochain.vectors import plus

SATURATION_DENSITY = 0.168
SYMMETRY_ENERGY = 0.025
COULOMB = 0.00143996
# The overlap of two packets at one place, in units of the saturation density.
PEAK_OVERLAP = (4 * math.pi * PACKET_VARIANCE) ** -1.5 / SATURATION_DENSITY

# Packets this far apart, in fm, overlap by a ten-thousandth of the peak.
_REACH = 8.5
_PER_RANGE_SQUARED = np.float32(1 / (4 * PACKET_VARIANCE))
# Two packets' Coulomb energy, erf(s) / s, is 1 / sqrt(s^2 + pi / 4 exp(-0.62 s^2)) within 0.7%.
_CORE = np.float32(math.pi * PACKET_VARIANCE)
_CORE_FALLOFF = np.float32(0.62 / (4 * PACKET_VARIANCE))

# Rows of the scratch array. It ends with the overlap of each pair. A pair loop puts particle i's
# own sums into the _OWN rows: a vector load would stall on a single store into the rows it reads.
DENSITY, _SLOPE, _ISOSPIN, _QX, _QY, _QZ, _Q, _QFX, _QFY, _QFZ, _OWN_X, _OWN_Y, _OWN_Z, _PAIRS = (
    range(0, 14 * CAPACITY, CAPACITY)
)


class Skyrme(NamedTuple):
    alpha: float
    beta: float
    gamma: float


EQUATIONS_OF_STATE = {"soft": Skyrme(-0.356, 0.303, 7 / 6), "hard": Skyrme(-0.124, 0.0705, 2.0)}


@helper
def new_scratch(baryons: int) -> np.ndarray:
    return np.zeros(_PAIRS + baryons * (baryons + 2 * LANES) // 2, np.float32)


@helper
def update_forces(
    w: np.ndarray, baryons: int, n: int, skyrme: Skyrme, scratch: np.ndarray
) -> float:
    """Set the force on each of the `n` particles, and return the potential energy."""
    for i in range(padded(n)):
        w[FX + i] = w[FY + i] = w[FZ + i] = scratch[DENSITY + i] = 0
    first = first_within(w, baryons, _REACH)
    _overlaps(w, first, scratch[:_PAIRS], scratch[_PAIRS:])
    alpha, beta, gamma = skyrme
    energy = 0.0
    for i in range(baryons):
        u = scratch[DENSITY + i] = PEAK_OVERLAP * (scratch[DENSITY + i] + scratch[_OWN_X + i])
        repulsion = beta / (gamma + 1) * np.float32(u) ** np.float32(gamma - 1)
        energy += (alpha / 2 + repulsion) * u
        scratch[_SLOPE + i] = alpha / 2 + gamma * repulsion
        scratch[_ISOSPIN + i] = 2 * w[CHARGE + i] - 1  # twice I3, for a Delta too
    energy += _nuclear_forces(w, first, scratch[:_PAIRS], scratch[_PAIRS:])
    return energy + _coulomb_forces(w, n, scratch)


@helper
def _overlaps(w: np.ndarray, first: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> None:
    start = np.uint64(0)
    for i in range(len(first)):
        x, y, z = w[X + i], w[Y + i], w[Z + i]
        total, limit = np.int32(0), np.int32(i)
        low = aligned(first[i])
        for k in range(padded(i) - low):
            j = low + k
            squared = (x - w[X + j]) ** 2 + (y - w[Y + j]) ** 2 + (z - w[Z + j]) ** 2
            overlap = falloff(squared * _PER_RANGE_SQUARED)
            overlap = overlap if np.int32(j) < limit else np.float32(0)
            pairs[start + np.uint64(k)] = overlap
            total = accumulate(total, overlap, COARSE)
            rows[DENSITY + j] += overlap
        rows[_OWN_X + i] = total / COARSE
        start += np.uint64(padded(i) - low)


@helper
def _nuclear_forces(w: np.ndarray, first: np.ndarray, rows: np.ndarray, pairs: np.ndarray) -> float:
    """Returns the symmetry energy."""
    scale = np.float32(PEAK_OVERLAP / (2 * PACKET_VARIANCE))
    start, energy = np.uint64(0), 0.0
    for i in range(len(first)):
        x, y, z, slope = w[X + i], w[Y + i], w[Z + i], rows[_SLOPE + i]
        isospin = np.float32(SYMMETRY_ENERGY) * rows[_ISOSPIN + i]
        fx = fy = fz = symmetry = np.int32(0)
        low = aligned(first[i])
        for k in range(padded(i) - low):
            j = low + k
            overlap, coupling = pairs[start + np.uint64(k)], isospin * rows[_ISOSPIN + j]
            push = scale * overlap * (slope + rows[_SLOPE + j] + coupling)
            dx, dy, dz = push * (x - w[X + j]), push * (y - w[Y + j]), push * (z - w[Z + j])
            fx, fy, fz = (
                accumulate(fx, dx, FINE),
                accumulate(fy, dy, FINE),
                accumulate(fz, dz, FINE),
            )
            symmetry = accumulate(symmetry, coupling * overlap, FINE)
            w[FX + j] -= dx
            w[FY + j] -= dy
            w[FZ + j] -= dz
        put(rows, _OWN_X, i, (fx / FINE, fy / FINE, fz / FINE))
        energy += float(symmetry / FINE)
        start += np.uint64(padded(i) - low)
    for i in range(len(first)):
        put(w, FX, i, plus(get(w, FX, i), get(rows, _OWN_X, i)))
    return PEAK_OVERLAP * energy


@helper
def _coulomb_forces(w: np.ndarray, n: int, q: np.ndarray) -> float:
    """Returns the Coulomb energy. The charged particles are first packed side by side."""
    charged = 0
    for i in range(n):
        q[_QX + charged], q[_QY + charged], q[_QZ + charged] = w[X + i], w[Y + i], w[Z + i]
        q[_Q + charged] = w[CHARGE + i]
        q[_QFX + charged] = q[_QFY + charged] = q[_QFZ + charged] = 0
        charged += w[CHARGE + i] != 0
    energy = 0.0
    for i in range(charged):
        x, y, z, charge = q[_QX + i], q[_QY + i], q[_QZ + i], np.float32(COULOMB) * q[_Q + i]
        fx = fy = fz = total = np.int32(0)
        limit = np.int32(i)
        for j in range(padded(i)):
            dx, dy, dz = x - q[_QX + j], y - q[_QY + j], z - q[_QZ + j]
            squared = dx * dx + dy * dy + dz * dz
            core = _CORE * falloff(squared * _CORE_FALLOFF)
            inverse = np.float32(1) / np.sqrt(squared + core)
            pair = charge * q[_Q + j] * inverse
            pair = pair if np.int32(j) < limit else np.float32(0)
            push = pair * inverse * inverse * (np.float32(1) - _CORE_FALLOFF * core)
            dx, dy, dz = push * dx, push * dy, push * dz
            fx, fy, fz = (
                accumulate(fx, dx, FINE),
                accumulate(fy, dy, FINE),
                accumulate(fz, dz, FINE),
            )
            total = accumulate(total, pair, FINE)
            q[_QFX + j] -= dx
            q[_QFY + j] -= dy
            q[_QFZ + j] -= dz
        put(q, _OWN_X, i, (fx / FINE, fy / FINE, fz / FINE))
        energy += float(total / FINE)
    charged = 0
    for i in range(n):
        is_charged = w[CHARGE + i] != 0
        force = plus(get(q, _QFX, charged), get(q, _OWN_X, charged))
        put(w, FX, i, plus(get(w, FX, i), force, np.float64(is_charged)))
        charged += is_charged
    return energy


@helper
def cost_of_charge(w: np.ndarray, baryons: int, i: int) -> float:
    """What the symmetry energy gains when baryon i gains a unit of charge."""
    x, y, z, total = w[X + i], w[Y + i], w[Z + i], np.int32(0)
    for j in range(baryons):
        squared = (x - w[X + j]) ** 2 + (y - w[Y + j]) ** 2 + (z - w[Z + j]) ** 2
        isospin = np.float32(2) * w[CHARGE + j] - np.float32(1)
        total = accumulate(total, isospin * falloff(squared * _PER_RANGE_SQUARED), COARSE)
    return 2 * SYMMETRY_ENERGY * PEAK_OVERLAP * float(total / COARSE - (2 * w[CHARGE + i] - 1))

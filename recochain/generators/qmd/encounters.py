"""Finds the pairs that pass each other, and applies the Pauli principle."""

import math

import numpy as np

from recochain.generators.qmd.ordering import aligned
from recochain.generators.qmd.state import (
    CHARGE,
    COARSE,
    HBAR,
    LABEL,
    MASS,
    NUCLEON_MASS,
    PACKET_VARIANCE,
    PX,
    PY,
    PZ,
    VX,
    VY,
    VZ,
    X,
    Y,
    Z,
    accumulate,
    falloff,
    get,
    padded,
)
from recochain.jit import helper
from recochain.vectors import Vector, boosted, dot, energy_of, plus, scaled

FM2_PER_MB = 0.1


@helper(forceinline=True)
def previous_partner(
    w: np.ndarray, i: int, first: int, below: int, cross_section: float, step: float
) -> int:
    """The highest j from `first` to `below` that is closest to i during this step, and near enough
    for `cross_section` to reach; or -1."""
    x, y, z, label = w[X + i], w[Y + i], w[Z + i], w[LABEL + i]
    vx, vy, vz = w[VX + i], w[VY + i], w[VZ + i]
    reach, half_step = np.float32(cross_section * FM2_PER_MB / math.pi), np.float32(step / 2)
    found, limit = np.int32(-1), np.int32(below)
    low = aligned(first)
    for k in range(padded(below) - low):
        j = low + k
        dx, dy, dz = x - w[X + j], y - w[Y + j], z - w[Z + j]
        ux, uy, uz = vx - w[VX + j], vy - w[VY + j], vz - w[VZ + j]
        receding, speed_squared = dx * ux + dy * uy + dz * uz, ux * ux + uy * uy + uz * uz
        is_now = abs(receding) < speed_squared * half_step
        is_near = (dx * dx + dy * dy + dz * dz - reach) * speed_squared < receding * receding
        meets = is_now & is_near & (label != w[LABEL + j]) & (np.int32(j) < limit)
        found = max(found, np.int32(j) if meets else np.int32(-1))
    return int(found)


@helper
def pair_frame(w: np.ndarray, i: int, j: int) -> tuple[float, Vector, Vector, float]:
    """The pair's energy at rest, its velocity, i's momentum in its frame, and the smallest
    cross-section at which the two collide."""
    first, second = get(w, PX, i), get(w, PX, j)
    energy = energy_of(first, w[MASS + i])
    total_energy, total = energy + energy_of(second, w[MASS + j]), plus(first, second)
    beta = scaled(total, 1 / total_energy)
    momentum = boosted(first, energy, scaled(beta, -1.0))
    apart = boosted(plus(get(w, X, i), get(w, X, j), -1.0), 0.0, beta)
    miss_squared = dot(apart, apart) - dot(apart, momentum) ** 2 / dot(momentum, momentum)
    at_rest = math.sqrt(total_energy**2 - dot(total, total))
    return at_rest, beta, momentum, math.pi * miss_squared / FM2_PER_MB


@helper
def occupancy(w: np.ndarray, baryons: int, i: int, partner: int, p: Vector, charge: int) -> float:
    """How full the phase space is for a nucleon of this charge and momentum at i's place."""
    x, y, z = w[X + i], w[Y + i], w[Z + i]
    px, py, pz, own_charge = (
        np.float32(p[0]),
        np.float32(p[1]),
        np.float32(p[2]),
        np.float32(charge),
    )
    per_fm2, per_gev2 = np.float32(0.5 / PACKET_VARIANCE), np.float32(2 * PACKET_VARIANCE / HBAR**2)
    total = np.int32(0)
    for j in range(padded(baryons)):
        distance = (x - w[X + j]) ** 2 + (y - w[Y + j]) ** 2 + (z - w[Z + j]) ** 2
        difference = (px - w[PX + j]) ** 2 + (py - w[PY + j]) ** 2 + (pz - w[PZ + j]) ** 2
        share = falloff(per_fm2 * distance + per_gev2 * difference)
        is_alike = (w[CHARGE + j] == own_charge) & (w[MASS + j] == np.float32(NUCLEON_MASS))
        is_other = (np.int32(j) != np.int32(i)) & (np.int32(j) != np.int32(partner))
        counts = is_alike & is_other & (np.int32(j) < np.int32(baryons))
        total = accumulate(total, share if counts else np.float32(0), COARSE)
    # A packet's Wigner function peaks at 8, and half the nucleons have the other spin.
    return 4 * float(total / COARSE)

"""The particles of one collision, as rows of one flat float32 array: `w[PX + i]`.

With fixed distances between the rows, the compiler can prove that they do not overlap, and so
vectorises the pair loops. Baryons come first, then pions.
"""

import math

import numpy as np

from recochain.jit import helper
from recochain.vectors import Vector

MOST_NUCLEONS = 300
CAPACITY = 2 * MOST_NUCLEONS + 312
# Pair loops run to a multiple of this, so that no scalar remainder is left.
LANES = 16

(
    X,
    Y,
    Z,
    PX,
    PY,
    PZ,
    MASS,
    CHARGE,
    # Shared by the nucleons of an untouched nucleus, and by the products of one collision.
    # Particles with the same label do not collide.
    LABEL,
    COLLISIONS,
    VX,
    VY,
    VZ,
    FX,
    FY,
    FZ,
    SIZE,
) = range(0, 17 * CAPACITY, CAPACITY)

# Fixed-point units for sums below 128, such as overlaps, and below 4, such as forces in GeV/fm.
COARSE, FINE = np.float32(2**24), np.float32(2**29)

NUCLEON_MASS = 0.938
PION_MASS = 0.138
HBAR = 0.19732698
# The variance of a wave packet's density along one axis, in fm2.
PACKET_VARIANCE = 2.0


@helper
def new_state() -> np.ndarray:
    return np.zeros(SIZE, np.float32)


@helper
def padded(n: int) -> int:
    return (n + LANES - 1) & -LANES


@helper
def is_delta(mass: float) -> bool:
    return mass > NUCLEON_MASS + 0.1


@helper(inline="always")
def get(w: np.ndarray, row: int, i: int) -> Vector:
    """Three consecutive rows, such as the position from `X`."""
    return (
        np.float64(w[row + i]),
        np.float64(w[row + CAPACITY + i]),
        np.float64(w[row + 2 * CAPACITY + i]),
    )


@helper(inline="always")
def put(w: np.ndarray, row: int, i: int, vector: Vector) -> None:
    w[row + i], w[row + CAPACITY + i], w[row + 2 * CAPACITY + i] = vector


@helper
def set_particle(w: np.ndarray, i: int, p: Vector, mass: float, charge: float, label: int) -> None:
    energy = math.sqrt(mass**2 + p[0] ** 2 + p[1] ** 2 + p[2] ** 2)
    put(w, PX, i, p)
    put(w, VX, i, (p[0] / energy, p[1] / energy, p[2] / energy))
    w[MASS + i], w[CHARGE + i], w[LABEL + i] = mass, charge, label


@helper(forceinline=True)
def falloff(s: np.float32) -> np.float32:
    """exp(-s) for s >= 0, to 1e-4 of its peak, in a form that vectorises."""
    one = np.float32(1)
    t = min(s * np.float32(1 / 16), one)
    root = one - t * (one - t * (np.float32(1 / 2) - t * np.float32(1 / 6)))
    root *= root
    root *= root
    root *= root
    return root * root if t < one else np.float32(0)


@helper(forceinline=True)
def accumulate(total: np.int32, value: np.float32, units: np.float32) -> np.int32:
    """Add in fixed point, with `units` to 1.

    A sum of floats vectorises only with fast-math, and then its last bits depend on how it was
    compiled, which chaos turns into another event. A sum of integers is the same in any order.
    """
    return np.int32(total + np.int32(np.rint(value * units)))

"""A nucleus in its ground state, drawn anew for each event."""

import math
from typing import NamedTuple

import numpy as np

from recochain.generators.qmd.encounters import occupancy
from recochain.generators.qmd.mean_field import (
    DENSITY,
    SATURATION_DENSITY,
    Skyrme,
    new_scratch,
    update_forces,
)
from recochain.generators.qmd.state import (
    CHARGE,
    HBAR,
    MASS,
    NUCLEON_MASS,
    PX,
    X,
    Y,
    Z,
    get,
    new_state,
    padded,
    put,
)
from recochain.jit import helper
from recochain.vectors import Vector, direction, dot, plus, scaled

_SURFACE = 0.2
_LIKE_SPACING, _UNLIKE_SPACING = 1.5, 1.0
_TRIES = 200


class Nucleus(NamedTuple):
    """`radius` is that of the packets' centres; `binding` is in GeV for the whole nucleus."""

    nucleons: int
    protons: int
    radius: float
    binding: float
    beta2: float
    beta4: float


@helper
def ground_state(nucleus: Nucleus, skyrme: Skyrme, rng: np.random.Generator) -> np.ndarray:
    """At rest at the origin, randomly oriented, and with its real binding energy."""
    w, n = new_state(), nucleus.nucleons
    scratch = new_scratch(n)
    protons_left = nucleus.protons
    for i in range(n):  # in random order, so that no order of collisions favours one kind
        w[CHARGE + i] = rng.random() * (n - i) < protons_left
        protons_left -= int(w[CHARGE + i])
    _place(w, nucleus, direction(rng.random(), rng.random()), rng)
    _centre(w, X, n)
    potential = update_forces(w, n, n, skyrme, scratch)
    for i in range(n):
        share = nucleus.protons / n if w[CHARGE + i] else 1 - nucleus.protons / n
        density = share * SATURATION_DENSITY * scratch[DENSITY + i]
        _fill_fermi_sphere(w, i, HBAR * (3 * np.pi**2 * density) ** (1 / 3), rng)
    _centre(w, PX, n)
    kinetic = 0.0
    for i in range(n):
        kinetic += dot(get(w, PX, i), get(w, PX, i)) / (2 * NUCLEON_MASS)
    factor = math.sqrt(max(-nucleus.binding - potential, 0.0) / kinetic) if kinetic > 0 else 0.0
    for i in range(n):
        put(w, PX, i, scaled(get(w, PX, i), factor))
    return w


@helper
def _place(w: np.ndarray, nucleus: Nucleus, axis: Vector, rng: np.random.Generator) -> None:
    """Woods-Saxon centres that keep their distance from each other."""
    outermost = (
        nucleus.radius * (1 + 0.64 * abs(nucleus.beta2) + 0.85 * abs(nucleus.beta4)) + 4 * _SURFACE
    )
    for i in range(nucleus.nucleons):
        tries = 0
        while True:
            point = (2 * rng.random() - 1, 2 * rng.random() - 1, 2 * rng.random() - 1)
            length = math.sqrt(dot(point, point))
            if not 0 < length < 1:
                continue
            c2 = (dot(point, axis) / length) ** 2
            y20, y40 = 0.31539 * (3 * c2 - 1), 0.10579 * (35 * c2 * c2 - 30 * c2 + 3)
            radius = nucleus.radius * (1 + nucleus.beta2 * y20 + nucleus.beta4 * y40)
            if rng.random() * (1 + math.exp((length * outermost - radius) / _SURFACE)) > 1:
                continue
            put(w, X, i, scaled(point, outermost))
            tries += 1
            if tries > _TRIES or not _is_crowded(w, i):
                break


@helper
def _is_crowded(w: np.ndarray, i: int) -> bool:
    x, y, z, charge = w[X + i], w[Y + i], w[Z + i], w[CHARGE + i]
    like, unlike = np.float32(_LIKE_SPACING**2), np.float32(_UNLIKE_SPACING**2)
    crowded = False
    for j in range(padded(i)):
        squared = (x - w[X + j]) ** 2 + (y - w[Y + j]) ** 2 + (z - w[Z + j]) ** 2
        crowded |= (squared < (like if w[CHARGE + j] == charge else unlike)) & (
            np.int32(j) < np.int32(i)
        )
    return crowded


@helper
def _fill_fermi_sphere(
    w: np.ndarray, i: int, fermi_momentum: float, rng: np.random.Generator
) -> None:
    """A momentum in the local Fermi sphere, where the nucleons before i have left room."""
    for _ in range(_TRIES):
        p = scaled(direction(rng.random(), rng.random()), fermi_momentum * rng.random() ** (1 / 3))
        if occupancy(w, i, i, i, p, int(w[CHARGE + i])) < 1:
            break
    put(w, PX, i, p)
    w[MASS + i] = NUCLEON_MASS


@helper
def _centre(w: np.ndarray, row: int, n: int) -> None:
    total = (0.0, 0.0, 0.0)
    for i in range(n):
        total = plus(total, get(w, row, i))
    for i in range(n):
        put(w, row, i, plus(get(w, row, i), total, -1 / n))

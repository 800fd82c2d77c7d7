"""The random kinematics of decays, conversions and bremsstrahlung, for kernels."""

import math

import numpy as np

from recochain.constants import ELECTRON_MASS
from recochain.jit import helper
from recochain.streams import uniform
from recochain.vectors import (
    Vector,
    boosted,
    direction,
    energy_of,
    pair_momentum,
    plus,
    scaled,
    turned,
)

# The pole of the transition form factors of pi0 and eta, in GeV.
_POLE = 0.72


@helper
def _in_flight(at_rest: Vector, mass: float, parent: Vector, parent_mass: float) -> Vector:
    beta = scaled(parent, 1 / energy_of(parent, parent_mass))
    return boosted(at_rest, energy_of(at_rest, mass), beta)


@helper
def two_body(
    state: np.uint64, p: Vector, mass: float, first: float, second: float
) -> tuple[np.uint64, Vector, Vector]:
    state, u = uniform(state)
    state, v = uniform(state)
    one = _in_flight(scaled(direction(u, v), pair_momentum(mass, first, second)), first, p, mass)
    return state, one, plus(p, one, -1.0)


@helper
def _phase_space_mass(
    state: np.uint64, mass: float, first: float, second: float, third: float
) -> tuple[np.uint64, float]:
    low, high = first + second, mass - third
    most = pair_momentum(mass, low, third) * pair_momentum(high, first, second)
    while True:
        state, u = uniform(state)
        state, v = uniform(state)
        pair = low + u * (high - low)
        if v * most <= pair_momentum(mass, pair, third) * pair_momentum(pair, first, second):
            return state, pair


@helper
def _dalitz_mass_and_angle(state: np.uint64, mass: float) -> tuple[np.uint64, float, float]:
    """Kroll and Wada's distribution of the pair's mass and of the cosine of its helicity angle."""
    lowest = 2 * ELECTRON_MASS
    while True:
        state, u = uniform(state)
        state, v = uniform(state)
        state, w = uniform(state)
        pair, cosine = lowest * (mass / lowest) ** u, 2 * v - 1
        slow = (lowest / pair) ** 2
        shape = (1 - (pair / mass) ** 2) ** 3 / (1 - (pair / _POLE) ** 2) ** 2
        if 2 * w <= shape * math.sqrt(1 - slow) * (1 + cosine**2 + slow * (1 - cosine**2)):
            return state, pair, cosine


@helper
def three_body(
    state: np.uint64, p: Vector, mass: float, first: float, second: float, third: float
) -> tuple[np.uint64, Vector, Vector, Vector]:
    """By phase space, unless the first two are an electron pair."""
    if first == second and 0 < first < 2 * ELECTRON_MASS:
        state, pair, cosine = _dalitz_mass_and_angle(state, mass)
    else:
        state, pair = _phase_space_mass(state, mass, first, second, third)
        state, u = uniform(state)
        cosine = 2 * u - 1
    state, u = uniform(state)
    state, v = uniform(state)
    state, w = uniform(state)
    axis = direction(u, v)
    both = scaled(axis, pair_momentum(mass, pair, third))
    one = scaled(turned(axis, cosine, 2 * np.pi * w), pair_momentum(pair, first, second))
    one = _in_flight(_in_flight(one, first, both, pair), first, p, mass)
    last = _in_flight(scaled(both, -1.0), third, p, mass)
    return state, one, plus(plus(p, one, -1.0), last, -1.0), last


@helper
def pair_share(state: np.uint64) -> tuple[np.uint64, float]:
    """The electron's share of a converting photon's energy, with complete screening."""
    while True:
        state, share = uniform(state)
        state, u = uniform(state)
        if u <= 1 - 4 / 3 * share * (1 - share):
            return state, share


@helper
def kept_share(state: np.uint64, radiation: float) -> tuple[np.uint64, float]:
    """What an electron keeps of its energy in so many radiation lengths, by Bethe and Heitler.

    Minus its logarithm has a gamma distribution, drawn by Joehnk's method.
    """
    shape = min(radiation / math.log(2), 0.99)
    if not shape > 0:
        return state, 1.0
    while True:
        state, u = uniform(state)
        state, v = uniform(state)
        x, y = u ** (1 / shape), v ** (1 / (1 - shape))
        if 0 < x + y <= 1:
            state, w = uniform(state)
            return state, w ** (x / (x + y))

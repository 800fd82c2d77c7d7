"""Cugnon's cross-sections in mb, and the Delta's mass and width, as in INCL 4.6.

`p` is the momentum of one nucleon in the rest frame of the other. `like` is for pp and nn.
"""

import math

import numpy as np

from recochain.generators.qmd.state import NUCLEON_MASS, PION_MASS
from recochain.jit import helper
from recochain.vectors import pair_momentum

# Slow nucleons have huge free cross-sections, which the medium screens.
LARGEST_BARYON_BARYON = 55.0
LARGEST_PION_NUCLEON = 210.0
LIGHTEST_DELTA = NUCLEON_MASS + PION_MASS
_DELTA_WIDTH = 0.115


@helper
def lab_momentum(pair_energy: float) -> float:
    return pair_momentum(pair_energy, NUCLEON_MASS, NUCLEON_MASS) * pair_energy / NUCLEON_MASS


@helper
def elastic(p: float, like: bool) -> float:
    if p > 2:
        return 77 / (p + 1.5)
    if like:
        if p < 0.44:
            return 34 * (p / 0.4) ** -2.104
        return 23.5 + 1000 * (p - 0.7) ** 4 if p < 0.8 else 1250 / (50 + p) - 4 * (p - 1.3) ** 2
    if p < 0.45:
        return 6.3555 * math.exp(-3.2481 * math.log(p) - 0.377 * math.log(p) ** 2)
    return 33 + 196 * abs(p - 0.95) ** 2.5 if p < 0.8 else 31 / math.sqrt(p)


@helper
def delta_production(p: float, like: bool) -> float:
    if p < 0.8:
        return 0.0
    p = min(p, 2.0)  # the end of the fits, which only Fermi motion passes
    if like and p < 1.5:
        inelastic = 23.5 + 24.6 / (1 + math.exp(12 - 10 * p)) - elastic(p, like)
    elif like:
        inelastic = 41 + 60 * (p - 0.9) * math.exp(-1.2 * p) - elastic(p, like)
    elif p < 1:
        inelastic = 33 + 196 * abs(p - 0.95) ** 2.5 - 31.1 / math.sqrt(p)
    else:
        inelastic = 24.2 + 8.9 * p - 31.1 / math.sqrt(p)
    return max(inelastic, 0.0)


@helper
def elastic_slope(p: float, like: bool) -> float:
    """B of exp(B t), in GeV^-2."""
    if like:
        return 5.5 * p**8 / (7.7 + p**8)
    if p < 0.8:
        return (7.16 - 1.63 * p) / (1 + math.exp(-(p - 0.45) / 0.05))
    return 9.87 - 4.88 * p if p < 1.1 else 3.68 + 0.76 * p


@helper
def delta_slope(p: float) -> float:
    return 5.287 / (1 + math.exp((1.3 - p) / 0.05))


@helper
def delta_share(delta_charge: int, nucleon_charge: int) -> float:
    """The share of one charge state in NN -> N Delta, from isospin."""
    total = delta_charge + nucleon_charge
    if total == 1:
        return 0.5
    if total != 0 and total != 2:
        return 0.0
    return 0.75 if delta_charge == 2 or delta_charge == -1 else 0.25


@helper
def pion_share(nucleon_charge: int, pion_charge: int) -> float:
    """The squared Clebsch-Gordan coefficient of Delta <-> N pi."""
    return (2 + pion_charge * (2 * nucleon_charge - 1)) / 3


def _p_wave(mass: np.ndarray) -> np.ndarray:
    squared = (mass**2 - LIGHTEST_DELTA**2) * (mass**2 - 0.8**2) / (4 * mass**2)
    cubed = np.maximum(squared, 0.0) ** 1.5
    return cubed / (cubed + 0.18**3)


_p_wave_factor = helper(_p_wave)
_MASSES = np.linspace(LIGHTEST_DELTA, 2.0, 463)
_MASS_STEP = float(_MASSES[1] - _MASSES[0])
_SPECTRUM = np.cumsum(_p_wave(_MASSES) / (1 + 4 * (_MASSES - 1.232) ** 2 / 0.13**2))
_SHARE_BELOW = _SPECTRUM / _SPECTRUM[-1]


@helper
def delta_width(mass: float) -> float:
    return _DELTA_WIDTH * _p_wave_factor(mass)


@helper
def pion_nucleon(mass: float) -> float:
    """For pi+ p, at the pair's invariant mass."""
    return 326.5 * _p_wave_factor(mass) / (1 + 4 * (mass - 1.215) ** 2 / 0.11**2)


@helper
def share_of_deltas_below(mass: float) -> float:
    place = min(max((mass - LIGHTEST_DELTA) / _MASS_STEP, 0.0), len(_MASSES) - 1.001)
    low = int(place)
    return _SHARE_BELOW[low] + (place - low) * (_SHARE_BELOW[low + 1] - _SHARE_BELOW[low])


@helper
def delta_mass(share: float) -> float:
    """The inverse of `share_of_deltas_below`."""
    high = 1
    while _SHARE_BELOW[high] < share and high < len(_MASSES) - 1:
        high += 1
    excess = (_SHARE_BELOW[high] - share) / (_SHARE_BELOW[high] - _SHARE_BELOW[high - 1])
    return _MASSES[high] - excess * _MASS_STEP


@helper
def delta_absorption(
    pair_energy: float, mass: float, delta_charge: int, nucleon_charge: int
) -> float:
    """N Delta -> NN, by detailed balance with the masses that this energy can produce."""
    like = delta_charge + nucleon_charge != 1
    forward = delta_share(delta_charge, nucleon_charge) * delta_production(
        lab_momentum(pair_energy), like
    )
    reachable = share_of_deltas_below(pair_energy - NUCLEON_MASS)
    if forward == 0 or reachable == 0:
        return 0.0
    after = pair_momentum(pair_energy, NUCLEON_MASS, NUCLEON_MASS)
    before = max(pair_momentum(pair_energy, mass, NUCLEON_MASS), 1e-3)
    # Spin gives 1/2, and identical nucleons another 1/2.
    return (0.25 if like else 0.5) * (after / before) ** 2 * forward / reachable

"""Where a sample spends its rows: the weights that its tracks aim at.

Any choice here leaves every weighted sum unbiased, and changes only its error.
"""

import math
from typing import Literal

import numpy as np

from recochain.jit import helper

Sampling = Literal["plain", "enhanced", "enriched"]

_MOMENTA = (0.15, 0.45, 0.75, 1.05, 1.4, 2.0, 3.0)
_ONES = (1.0,) * len(_MOMENTA)
# The weights, at those momenta, of electrons, and of the hadrons most and least like them.
_WEIGHTS = {
    "plain": (_ONES, _ONES, _ONES),
    "enhanced": ((1.0, 1.0, 0.2, 0.05, 0.02, 0.005, 0.002), _ONES, _ONES),
    "enriched": (
        (0.25, 0.09, 0.014, 0.0045, 0.002, 0.00025, 0.0001),
        (0.4, 0.08, 0.012, 0.004, 0.0014, 0.0003, 0.0003),
        (5.0, 20.0, 12.0, 6.0, 3.0, 1.5, 0.7),
    ),
}
# Tables have a value for each step of momentum.
_STEP, _STEPS = 0.01, 301
# About the weight of a trial's electrons: the chance of a conversion or of a Dalitz decay.
_TRIAL_WEIGHT = 0.03
# A parent whose momentum is more than so many times its pT sends few electrons into the barrel.
_STEEPEST = 1.6

# A hadron's unlikeness is a sum of crude chi2 terms against an electron. Electrons have tails
# and mismatches too, so the outer detectors' terms are capped; a missing one has a fixed term.
# The variance of log dE/dx is a + b / p, and that of E/p is a + b / p^2.
_DEDX_VARIANCE, _E_OVER_P_VARIANCE, _BETA_WIDTH = (0.005, 0.001), (0.008, 0.003), 0.02
_NO_TOF, _WRONG_TOF, _NO_ECAL, _WRONG_ECAL = 5.0, 14.0, 5.0, 14.0
# Beyond this unlikeness, the weight grows by e for each such step.
_ALIKE, _UNLIKENESS_STEP = 6.0, 2.1


def weight_tables(sampling: Sampling) -> np.ndarray:
    """Of electrons, and of the hadrons most and least like them."""
    p = np.arange(_STEPS) * _STEP
    return np.exp([np.interp(p, _MOMENTA, np.log(row)) for row in _WEIGHTS[sampling]])


@helper
def weight_at(table: np.ndarray, p: float) -> float:
    step = p / _STEP
    return table[int(step) if step < _STEPS else _STEPS - 1]  # NaN too takes the last


def weights_at(table: np.ndarray, p: np.ndarray) -> np.ndarray:
    return table[np.fmin(p / _STEP, _STEPS - 1).astype(int)]


def trials_for(table: np.ndarray, pt: np.ndarray, pz: np.ndarray) -> np.ndarray:
    """So many that even a parent's fastest electrons come out with about their weight."""
    fastest = np.minimum(np.hypot(pt, pz), _STEEPEST * pt)
    return np.maximum(_TRIAL_WEIGHT / weights_at(table, fastest), 1.0)


@helper
def dedx_unlikeness(log_ratio: float, p: float, shortness: float) -> float:
    return log_ratio**2 / ((_DEDX_VARIANCE[0] + _DEDX_VARIANCE[1] / p) * shortness)


@helper
def tof_unlikeness(beta: float) -> float:
    return _NO_TOF if math.isnan(beta) else min(((beta - 1) / _BETA_WIDTH) ** 2, _WRONG_TOF)


@helper
def ecal_unlikeness(e_over_p: float, p: float) -> float:
    if math.isnan(e_over_p):
        return _NO_ECAL
    variance = _E_OVER_P_VARIANCE[0] + _E_OVER_P_VARIANCE[1] / p**2
    return min((e_over_p - 1) ** 2 / variance, _WRONG_ECAL)


@helper
def survival(unlikeness: float, least: float) -> float:
    return max(math.exp(-max(unlikeness - _ALIKE, 0.0) / _UNLIKENESS_STEP), least)


@helper
def fatal_unlikeness(u: float, least: float) -> float:
    """Where `survival` falls below u. Knowing it beforehand lets most copies end early."""
    return np.inf if u <= least else _ALIKE - _UNLIKENESS_STEP * math.log(u)

"""Relative time offsets, from an early quantile of the lag being smooth over the wall."""

import numpy as np
from numpy.polynomial.legendre import legvander2d
from scipy import sparse

from cee_tasks.calibration.equations import Equations, by_group, picking
from recochain.strips.wall import Wall

# The rise of the nucleons is the steepest part of the spectrum, and is ahead of the beam spot.
_SHARE = 0.1
_DEGREE = 4
_CELLS_PER_STRIP = 8
_SOFTNESS_NS = 0.3
# How far a cell may be from the surface, however many hits it has.
_ROUGHNESS_NS = 0.05
_USUAL_COEFFICIENT_NS = 1.0


class Surface:
    """A quantile regression of the lag on an offset for each strip and a polynomial.

    The unknowns are the offsets, followed by the polynomial's coefficients.
    """

    def __init__(self, strip: np.ndarray, shift: np.ndarray, lag: np.ndarray, wall: Wall) -> None:
        strips = wall.strips
        part = np.clip((shift / strips.length[strip] + 0.5), 0, 0.999) * _CELLS_PER_STRIP
        cell = _CELLS_PER_STRIP * strip.astype(int) + part.astype(int)
        cells, self._cell, self._counts = np.unique(cell, return_inverse=True, return_counts=True)
        owner = cells // _CELLS_PER_STRIP
        along = strips.along[owner] + np.bincount(self._cell, shift) / self._counts
        terms = _polynomial_terms(along, strips.across[owner])
        self._matrix = sparse.hstack([picking(owner, wall.n_strips), terms], format="csr")
        self._module, self._lag = strips.module[owner], lag
        quantiles = [
            np.quantile(own, _SHARE) if len(own) else 0
            for own in by_group(lag, strip, wall.n_strips)
        ]
        self.start = np.append(quantiles, np.zeros(terms.shape[1]))
        # Without links, the strips' offsets can mimic any term that is constant along them.
        coefficients = picking(np.arange(wall.n_strips, len(self.start)), len(self.start))
        zeros = np.zeros(terms.shape[1])
        self.prior = Equations(coefficients, zeros, zeros + _USUAL_COEFFICIENT_NS)

    def equations(self, unknowns: np.ndarray) -> Equations:
        """Newton's step for each cell. Unlike a quantile, it has no bias in a cell of few hits."""
        lead = (self._matrix @ unknowns)[self._cell] - self._lag
        early = np.bincount(self._cell, np.clip(0.5 + lead / (2 * _SOFTNESS_NS), 0, 1))
        close = np.bincount(self._cell, abs(lead) < _SOFTNESS_NS)
        # The density at the quantile is taken over the module, to keep it free of a cell's noise.
        hits, close = (np.bincount(self._module, n)[self._module] for n in (self._counts, close))
        density = (close + 1) / hits / (2 * _SOFTNESS_NS)
        errors = np.sqrt(_SHARE * (1 - _SHARE) / self._counts) / density
        steps = (_SHARE - early / self._counts) / density
        return Equations(self._matrix, steps, np.hypot(errors, _ROUGHNESS_NS))


def _polynomial_terms(along: np.ndarray, across: np.ndarray) -> sparse.csr_array:
    """Without the constant, which is the common offset."""
    u, v = ((values - values.mean()) / max(np.ptp(values) / 2, 1) for values in (along, across))
    degrees = np.add.outer(np.arange(_DEGREE + 1), np.arange(_DEGREE + 1)).ravel()
    terms = legvander2d(u, v, [_DEGREE, _DEGREE])
    return sparse.csr_array(terms[:, (degrees > 0) & (degrees <= _DEGREE)])

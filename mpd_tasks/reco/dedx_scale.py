"""Tells whether dE/dx has the scale of a set of bands.

Tracks must lie on the band of some species, whichever it is, so the mix of species is free.
"""

from collections.abc import Mapping

import numpy as np

from mpd_tasks.reco.bands import Band
from recochain.models.card import refusal

_FEWEST_TO_JUDGE = 200
_MOST_JUDGED = 4000
_STEP = 0.02
_SHIFTS = np.arange(-60, 61)
_TOLERANCE = 0.07
# In log likelihood for each track.
_CLEARLY_BETTER = 0.2
# The density of the tracks that are on no band.
_FLOOR = 0.1


class DedxScale:
    """A table of how well the nearest band explains each pair of p and dE/dx."""

    def __init__(self, bands: Mapping[str, Band]) -> None:
        knots = np.log(np.concatenate([band.p for band in bands.values()]))
        centres = np.log(np.concatenate([band.centre for band in bands.values()]))
        log_p = np.arange(knots.min(), knots.max() + _STEP, _STEP)
        log_dedx = np.arange(centres.min() - 1, centres.max() + 1, _STEP)
        density = np.zeros((len(log_p), len(log_dedx)))
        for band in bands.values():
            centre, width = (each[:, None] for each in band.at(log_p, logarithmic=True))
            own = np.exp(-0.5 * ((log_dedx - centre) / width) ** 2) / (np.sqrt(2 * np.pi) * width)
            covered = (np.log(band.p[0]) - 0.1 <= log_p) & (log_p <= np.log(band.p[-1]) + 0.1)
            density = np.maximum(density, own * covered[:, None])
        self._origin, self._table = (log_p[0], log_dedx[0]), np.log(density + _FLOOR)

    def check(self, name: str, p: np.ndarray, dedx: np.ndarray) -> None:
        """Refuse tracks that would fit the bands clearly better after scaling."""
        with np.errstate(all="ignore"):
            row, column = (
                np.rint((np.log(values) - origin) / _STEP)
                for values, origin in zip((p, dedx), self._origin, strict=True)
            )
        rows, columns = self._table.shape
        usable = np.flatnonzero((row >= 0) & (row < rows) & np.isfinite(column))[:_MOST_JUDGED]
        if len(usable) < _FEWEST_TO_JUDGE:
            return
        shifted = (column[usable].astype(int) - _SHIFTS[:, None]).clip(0, columns - 1)
        fit = self._table[row[usable].astype(int), shifted].mean(1)
        tolerated = abs(_SHIFTS * _STEP) < _TOLERANCE
        gain = fit.max() - fit[len(fit) // 2]
        if not tolerated[fit.argmax()] and gain > _CLEARLY_BETTER + 3 / np.sqrt(len(usable)):
            raise refusal(
                f"{name} is about {np.exp(_SHIFTS[fit.argmax()] * _STEP):.2f} times that of the "
                "expected bands",
                "rescale it, or train on this production",
            )

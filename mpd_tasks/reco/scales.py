"""Tells whether measurements have the scale of a set of bands.

Tracks must lie on the band of some species, whichever it is, so the mix of species is free.
"""

from collections.abc import Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mpd_tasks.reco.bands import Band, Bands
from mpd_tasks.reco.track_columns import Columns, TrackColumns
from recochain.errors import refusal

# In the logarithm: the step of the search, and how far a value may be off. That is far for E/p,
# since a sample selected by it looks like a shifted one.
_LIMITS = {"dedx": (0.02, 0.07), "beta_tof": (0.003, 0.013), "e_over_p": (0.05, 0.92)}
_REMEDIES = {"e_over_p": "correct the energy scale (MiniDst.ecal_scale)"}
_SHIFTS = np.arange(-60, 61)
_P_STEP = 0.02
_FEWEST_TO_JUDGE = 200
_MOST_JUDGED = 2000
# In log likelihood for each track.
_CLEARLY_BETTER = 0.12
# The density of the tracks that are on no band, times the step.
_FLOOR = 0.002


class Scales:
    """Without a band of hadrons, theirs could not be told from a shift, so nothing is judged."""

    def __init__(self, bands: Bands, meaning: TrackColumns) -> None:
        self._meaning = meaning
        self._tables = {
            role: _Likelihood(getattr(bands, role), *limits)
            for role, limits in _LIMITS.items()
            if role in meaning.roles and "pion" in getattr(bands, role)
        }

    def check(self, sample: Columns) -> None:
        for role, table in self._tables.items():
            name = self._meaning.roles[role]
            if factor := table.clear_factor(sample[self._meaning.momentum], sample[name]):
                raise refusal(
                    f"{name} is about {factor:.2f} times that of the expected bands",
                    f"{_REMEDIES.get(role, 'correct it')}, or train on this production",
                )


class _Likelihood:
    """How well the nearest band explains each pair of a momentum and a value."""

    def __init__(self, bands: Mapping[str, Band], step: float, tolerance: float) -> None:
        self._step, self._tolerance = step, tolerance
        knots = np.log(np.concatenate([band.p for band in bands.values()]))
        centres = np.log(np.concatenate([band.centre for band in bands.values()]))
        log_p = np.arange(knots.min(), knots.max() + _P_STEP, _P_STEP)
        values = np.arange(centres.min() - 50 * step, centres.max() + 50 * step, self._step)
        density = np.zeros((len(log_p), len(values)))
        for band in bands.values():
            centre, width = (each[:, None] for each in band.at(log_p))
            own = np.exp(-0.5 * ((values - centre) / width) ** 2) / (np.sqrt(2 * np.pi) * width)
            covered = (np.log(band.p[0]) - 0.1 <= log_p) & (log_p <= np.log(band.p[-1]) + 0.1)
            density = np.maximum(density, own * covered[:, None])
        padded = np.pad(density, ((0, 0), (len(_SHIFTS), len(_SHIFTS)))) + _FLOOR / step
        # For each value, the likelihood under every shift lies side by side in memory.
        self._table = sliding_window_view(np.log(padded, dtype=np.float32), len(_SHIFTS), axis=1)
        self._origin = log_p[0], values[0] - (len(_SHIFTS) - _SHIFTS[-1]) * step

    def clear_factor(self, p: np.ndarray, values: np.ndarray) -> float | None:
        """By which the values are too large, if they fit the bands clearly better without it."""
        with np.errstate(all="ignore"):
            row = np.rint((np.log(p) - self._origin[0]) / _P_STEP)
            column = np.rint((np.log(values) - self._origin[1]) / self._step)
        rows, columns, _ = self._table.shape
        usable = np.flatnonzero((row >= 0) & (row < rows) & np.isfinite(column))[:_MOST_JUDGED]
        if len(usable) < _FEWEST_TO_JUDGE:
            return None
        cells = row[usable].astype(int), column[usable].clip(0, columns - 1).astype(int)
        fit = self._table[cells].mean(0)[::-1]
        best, gain = self._step * _SHIFTS[fit.argmax()], fit.max() - fit[len(fit) // 2]
        if abs(best) > self._tolerance and gain > _CLEARLY_BETTER + 3 / np.sqrt(len(usable)):
            return float(np.exp(best))
        return None

"""Tells whether dE/dx has the scale of a model's training tracks.

Tracks must lie on the band of some species, whichever it is, so the mix of species is free.
"""

from collections.abc import Sequence

import numpy as np

from recochain.models.card import refusal

_FEWEST_IN_BIN = 25
_MOST_BINS = 30
_FEWEST_TO_JUDGE = 200
_BAND_SIGMAS = 1.5
# A band is three lists: log p, and there the median and the width of log dE/dx.
Band = Sequence[Sequence[float]]


def describe_bands(p: np.ndarray, dedx: np.ndarray, pdg: np.ndarray) -> dict[str, Band]:
    bands: dict[str, Band] = {}
    measured = _is_measured(p, dedx)
    for species in np.unique(abs(pdg[measured])):
        own = measured & (abs(pdg) == species)
        log_p, log_dedx = np.log(p[own]), np.log(dedx[own])
        n_bins = min(len(log_p) // _FEWEST_IN_BIN, _MOST_BINS)
        if n_bins < 2:
            continue
        bins = np.array_split(np.argsort(log_p), n_bins)
        knots, medians = ([np.median(v[rows]) for rows in bins] for v in (log_p, log_dedx))
        residuals = abs(log_dedx - np.interp(log_p, knots, medians))
        widths = [1.4826 * np.median(residuals[rows]) for rows in bins]
        bands[str(species)] = np.round([knots, medians, widths], 4).tolist()
    return bands


def check_scale(p: np.ndarray, dedx: np.ndarray, bands: dict[str, Band]) -> None:
    """Refuse tracks that would fit the bands clearly better after scaling."""
    measured = _is_measured(p, dedx)
    log_p, log_dedx = np.log(p[measured][:5000]), np.log(dedx[measured][:5000])
    if len(log_p) < _FEWEST_TO_JUDGE or not bands:
        return
    shifts = np.arange(-50, 51) * 0.025
    on_a_band = np.zeros((len(shifts), len(log_p)), bool)
    for knots, medians, widths in bands.values():
        residuals = log_dedx - np.interp(log_p, knots, medians, np.nan, np.nan)
        on_a_band |= abs(residuals - shifts[:, None]) < _BAND_SIGMAS * np.interp(
            log_p, knots, widths
        )
    share = on_a_band.mean(1)
    as_given, best = share[len(shifts) // 2], share.argmax()
    if share[best] - as_given > 0.1 + 1.5 / np.sqrt(len(log_p)) and as_given < 0.7:
        raise refusal(
            f"dedx is about {np.exp(shifts[best]):.2f} times that of the training tracks "
            f"({as_given:.0%} lie on a band, and {share[best]:.0%} would after scaling)",
            "rescale it, or train on this production",
        )


def _is_measured(p: np.ndarray, dedx: np.ndarray) -> np.ndarray:
    return (p > 0) & (dedx > 0) & np.isfinite(p) & np.isfinite(dedx)

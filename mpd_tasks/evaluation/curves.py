"""Measures, on validation tracks, the curves that working points are read from."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.statistics import Ranked
from mpd_tasks.reco.working_points import Curve

_CONFIDENCE = 0.84
_EFFICIENCIES = np.r_[np.arange(5, 900, 5), np.arange(900, 1001)] / 1000
_FEWEST_ELECTRONS = 10
_NEXT_HADRONS = 10


def measure_curves(score: np.ndarray, tracks: Labelled, edges: Sequence[float]) -> list[Curve]:
    return [_curve(score[rows], tracks.take(rows)) for rows in tracks.in_intervals(edges)]


def _curve(score: np.ndarray, tracks: Labelled) -> Curve:
    hadron = ~tracks.electron
    fraction = tracks.electron_fraction
    if tracks.electron.sum() < _FEWEST_ELECTRONS or not hadron.any():
        return Curve(electron_fraction=fraction)
    ranked = Ranked(score, tracks)
    points = np.unique(ranked.index_at(_EFFICIENCIES))
    points = points[np.isfinite(ranked.thresholds[points])]
    passed, total = ranked.hadrons[points], ranked.hadrons[-1]
    variance = ranked.cumulative(hadron * tracks.weights**2)[points]
    # The weight that one more hadron would have had: that of those just below the threshold.
    in_order = tracks.weights[hadron][np.argsort(ranked.rank[hadron], kind="stable")]
    firsts = np.minimum(ranked.cumulative(hadron)[points].astype(int), len(in_order) - 1)
    another = np.array([np.median(in_order[i : i + _NEXT_HADRONS]) for i in firsts])
    limit = upper_limit(passed, variance, another)
    return Curve(
        electron_fraction=fraction,
        thresholds=ranked.thresholds[points].tolist(),
        efficiency=(ranked.electrons[points] / ranked.electrons[-1]).round(6).tolist(),
        hadron_efficiency=_significant(passed / total),
        hadron_limit=_significant(np.minimum(limit / total, 1)),
    )


def upper_limit(total: np.ndarray, variance: np.ndarray, another: np.ndarray) -> np.ndarray:
    """Of a sum of weights, by Fay and Feuer's gamma method. With equal weights it is Poisson's."""
    mean, spread = total + another, variance + another**2
    return special.gammaincinv(mean**2 / spread, _CONFIDENCE) * spread / mean


def _significant(values: np.ndarray) -> list[float]:
    return [float(f"{value:.5g}") for value in values]

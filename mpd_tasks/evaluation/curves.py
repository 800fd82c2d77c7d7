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
    limit = upper_limit(passed, *_uncertainty(ranked.rank[hadron], tracks.take(hadron), points))
    return Curve(
        electron_fraction=fraction,
        thresholds=ranked.thresholds[points].tolist(),
        efficiency=(ranked.electrons[points] / ranked.electrons[-1]).round(6).tolist(),
        hadron_efficiency=_significant(passed / total),
        hadron_limit=_significant(np.minimum(limit / total, 1)),
    )


def _uncertainty(
    rank: np.ndarray, hadrons: Labelled, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each point: the variance, over events, of the hadrons' weight that passes; and the weight
    that one more would have had, which is that of those just below the threshold."""
    ranks = rank.max() + 1
    keys, index = np.unique(hadrons.event_index * ranks + rank, return_inverse=True)
    (event, rank), weights = np.divmod(keys, ranks), np.bincount(index, hadrons.weights)
    earlier = weights.cumsum() - weights
    earlier -= earlier[np.searchsorted(event, event)]
    order = np.argsort(rank, kind="stable")
    variance = np.r_[0, (weights * (weights + 2 * earlier))[order].cumsum()]
    counts, weights = np.searchsorted(rank[order], points, "right"), weights[order]
    another = [np.median(weights[i : i + _NEXT_HADRONS]) for i in counts.clip(max=len(order) - 1)]
    return variance[counts], np.array(another)


def upper_limit(total: np.ndarray, variance: np.ndarray, another: np.ndarray) -> np.ndarray:
    """Of a sum of weights, by Fay and Feuer's gamma method. With equal weights it is Poisson's."""
    mean, spread = total + another, variance + another**2
    return special.gammaincinv(mean**2 / spread, _CONFIDENCE) * spread / mean


def _significant(values: np.ndarray) -> list[float]:
    return [float(f"{value:.5g}") for value in values]

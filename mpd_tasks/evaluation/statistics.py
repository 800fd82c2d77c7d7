"""Figures of merit for weighted tracks. Tracks of one event are not taken as independent."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import special

from mpd_tasks.evaluation.labelled import Labelled

# Scores crowd at 0 and 1, so their histograms are even in the log odds.
SCORE_EDGES = np.linspace(-30, 16, 185)


def share(part: np.ndarray, whole: np.ndarray, tracks: Labelled) -> tuple[float, float]:
    """The weighted share of the tracks in `whole` that are in `part` too, and its error."""
    weights = tracks.weights[whole]
    if not len(weights):
        return np.nan, np.nan
    inside, total = part[whole], weights.sum()
    value = weights[inside].sum() / total
    by_event = np.bincount(tracks.event_index[whole], weights * (inside - value))
    # A share of 0 or 1 is still uncertain by one track.
    return value, max(np.sqrt(by_event @ by_event), weights.mean()) / total


def performance(selected: np.ndarray, tracks: Labelled) -> dict[str, Any]:
    electron = tracks.electron
    shares = {
        "efficiency": (selected, electron),
        "purity": (electron, selected),
        "hadron_efficiency": (selected, ~electron),
    }
    if "conversion" in tracks.truth:
        conversion = tracks.truth["conversion"]
        shares["efficiency_conversions"] = selected, electron & conversion
        shares["efficiency_other_electrons"] = selected, electron & ~conversion
    found: dict[str, Any] = {"tracks": len(tracks), "electrons": int(electron.sum())}
    for name, (part, whole) in shares.items():
        found[name], found[f"{name}_error"] = map(float, share(part, whole, tracks))
    if selected.any() and not (selected & ~electron).any() and not electron.all():
        # The one track that a purity of 1 is uncertain by is a hadron, which may weigh far more.
        hadron = tracks.weights[~electron].mean()
        found["purity_error"] = float(hadron / (hadron + tracks.weights[selected].sum()))
    return found


class Ranked:
    """The weight of the electrons and of the hadrons at or above each distinct score, downwards."""

    def __init__(self, score: np.ndarray, tracks: Labelled) -> None:
        scores, self.rank = np.unique(-np.nan_to_num(score, nan=-np.inf), return_inverse=True)
        self.thresholds = -scores
        self.electrons = self.cumulative(tracks.weights * tracks.electron)
        self.hadrons = self.cumulative(tracks.weights * ~tracks.electron)

    def cumulative(self, weights: np.ndarray) -> np.ndarray:
        return np.bincount(self.rank, weights, len(self.thresholds)).cumsum()

    def auc(self) -> float:
        """The chance that an electron outscores a hadron. A tie counts as half."""
        area = np.trapezoid(np.r_[0, self.electrons], np.r_[0, self.hadrons])
        return float(area / (self.electrons[-1] * self.hadrons[-1]))

    def efficiency_at(self, purity: float) -> float:
        reached = self.electrons >= purity * (self.electrons + self.hadrons)
        return float(self.electrons[reached].max(initial=0) / self.electrons[-1])

    def index_at(self, efficiency: Any) -> Any:
        """Of the highest threshold that keeps this share of the electrons."""
        return np.searchsorted(self.electrons, np.multiply(efficiency, self.electrons[-1]))

    def hadron_efficiency_at(self, efficiency: Any) -> Any:
        return self.hadrons[self.index_at(efficiency)] / self.hadrons[-1]


def log_odds(score: np.ndarray) -> np.ndarray:
    return special.logit(score.astype(float)).clip(SCORE_EDGES[0], SCORE_EDGES[-1])


def score_histograms(score: np.ndarray, tracks: Labelled) -> dict[str, dict[str, Any]]:
    """For each class, its shares, and the number of independent tracks that they are worth."""
    values, found = log_odds(score), {}
    for name, rows in (("electrons", tracks.electron), ("hadrons", ~tracks.electron)):
        counts = np.histogram(values[rows], SCORE_EDGES, weights=tracks.weights[rows])[0]
        shares = counts / counts.sum()
        middle = SCORE_EDGES[1 + abs(shares.cumsum() - 0.5).argmin()]
        below, error = share(values < middle, rows, tracks)
        worth = max(below * (1 - below) / error**2, 1)
        found[name] = {"shares": shares.round(7).tolist(), "effective_tracks": round(worth, 1)}
    return found


def kolmogorov_smirnov(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, float]:
    """The p-value, for each class, that two `score_histograms` have one parent distribution."""
    found = {}
    for name in first:
        distance = abs(np.cumsum(np.subtract(first[name]["shares"], second[name]["shares"]))).max()
        tracks = 1 / sum(1 / each[name]["effective_tracks"] for each in (first, second))
        found[name] = float(special.kolmogorov(distance * np.sqrt(tracks)))
    return found

"""The figures of one way to select electrons."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mpd_tasks.evaluation.importance import permutation_importance
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.statistics import (
    SCORE_EDGES,
    Ranked,
    kolmogorov_smirnov,
    log_odds,
    performance,
    score_histograms,
    share,
)
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.working_points import DEFAULT_PURITY

_ROC_EFFICIENCIES = np.r_[np.arange(1, 90), np.arange(90, 100, 0.25)] / 100
_MOST_PLOTTED_BINS = 16
_ELECTRONS_IN_BIN = 100
_PURITY_MARGIN = 0.02
_RELIABILITY_EDGES = np.arange(-7, 8)


class Binned:
    """The tracks in the model's momentum intervals, and in finer bins for the plots."""

    def __init__(self, tracks: Labelled, edges: Sequence[float]) -> None:
        self.tracks = tracks
        low, high = np.quantile(tracks.p[tracks.electron], [0.001, 0.999])
        count = np.clip(tracks.electron.sum() // _ELECTRONS_IN_BIN, 2, _MOST_PLOTTED_BINS)
        self.intervals = self._parts(edges)
        self.bins = self._parts(np.geomspace(low, high * 1.001, count + 1).tolist())

    def _parts(
        self, edges: Sequence[float]
    ) -> list[tuple[tuple[float, float], np.ndarray, Labelled]]:
        ranges = zip(pairwise(edges), self.tracks.in_intervals(edges), strict=True)
        return [(ends, rows, self.tracks.take(rows)) for ends, rows in ranges]


def selection_figures(selected: np.ndarray, binned: Binned) -> dict[str, Any]:
    found = performance(selected, binned.tracks)
    for key, parts in (("intervals", binned.intervals), ("against_p", binned.bins)):
        found[key] = [{"p": ends} | performance(selected[rows], part) for ends, rows, part in parts]
    return found


def model_figures(
    pid: ElectronPID, results: Mapping[str, np.ndarray], binned: Binned
) -> dict[str, Any]:
    tracks, card, score = binned.tracks, pid.loaded.card, results["score"]
    ranked = Ranked(score, tracks)
    found: dict[str, Any] = {"kind": card.kind, "hash": pid.loaded.hash, "auc": ranked.auc()}
    found |= selection_figures(results["selected"], binned) | {"unscored": np.isnan(score).sum()}
    if not (pid.tables.curves or pid.is_imported):
        return found
    for row, (_, rows, part) in zip(found["intervals"], binned.intervals, strict=True):
        if part.electron.any() and not part.electron.all():
            own = Ranked(score[rows], part)
            row["auc"] = own.auc()
            row["efficiency_at_99_on_these_tracks"] = own.efficiency_at(DEFAULT_PURITY)
            if not pid.is_imported:
                row["permutation_importance"] = permutation_importance(pid.graph, part)
    found["working_point"] = pid.request
    found["roc"] = {
        "efficiency": _ROC_EFFICIENCIES,
        "hadron_efficiency": ranked.hadron_efficiency_at(_ROC_EFFICIENCIES),
    }
    if pid.is_imported:
        return found
    training, test = pid.tables.training_scores, score_histograms(score, tracks)
    parts = card.details["classifiers"]
    return found | {
        "thresholds": pid.working_point.thresholds,
        "scores": {"log_odds": SCORE_EDGES, "training": training, "test": test},
        "ks_p_values": kolmogorov_smirnov(training, test),
        "reliability": _reliability(score, tracks),
        "rankings": [{key: part[key] for key in ("p", "ranking")} for part in parts],
    }


def gains(model: dict[str, Any], cuts: dict[str, Any]) -> dict[str, float]:
    """A pair needs both legs, which are taken as independent. Conversions are no signal."""
    legs = (
        "efficiency_other_electrons"
        if cuts.get("efficiency_other_electrons", 0) > 0
        else "efficiency"
    )
    # Efficiency that is bought with purity is no gain.
    if not (cuts[legs] > 0 and model["purity"] > cuts["purity"] - _PURITY_MARGIN):
        return {}
    return {
        "efficiency_gain": model["efficiency"] / cuts["efficiency"],
        "pair_gain": (model[legs] / cuts[legs]) ** 2,
    }


def _reliability(score: np.ndarray, tracks: Labelled) -> list[dict[str, float]]:
    index, found = np.digitize(log_odds(score), _RELIABILITY_EDGES), []
    for rows in (index == each for each in range(1, len(_RELIABILITY_EDGES))):
        if rows.any():
            value, error = share(tracks.electron, rows, tracks)
            mean = np.average(score[rows], weights=tracks.weights[rows])
            found.append({"score": mean, "electrons": value, "error": error})
    return found

"""Permutation importance, which unlike the paper's rankings compares across kinds of model."""

from collections.abc import Sequence

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.variations import drawn
from mpd_tasks.reco.selection import scores
from recochain.models.model import Graph

_MOST_TRACKS = 20_000
_SUREST = 1e-6


def permutation_importance(graph: Graph, tracks: Labelled) -> dict[str, float]:
    """How much the cross-entropy rises when an input takes other tracks' values, as shares."""
    rng = np.random.default_rng(0)
    tracks = tracks.take(rng.permutation(len(tracks))[:_MOST_TRACKS])

    def loss(changed: Labelled) -> float:
        score = scores(graph, changed.columns).astype(float).clip(_SUREST, 1 - _SUREST)
        return -np.log(np.where(tracks.electron, score, 1 - score)) @ tracks.weights

    donors, usual = drawn(np.arange(len(tracks)), tracks.weights, len(tracks), rng), loss(tracks)
    changed = (tracks.with_columns({name: tracks.columns[name][donors]}) for name in graph.inputs)
    return ranking(graph.inputs, np.maximum([loss(each) - usual for each in changed], 0))


def ranking(names: Sequence[str], importance: np.ndarray) -> dict[str, float]:
    """Shares of the total, largest first."""
    shares = importance / (importance.sum() or 1)
    return {names[index]: round(float(shares[index]), 5) for index in np.argsort(-shares)}

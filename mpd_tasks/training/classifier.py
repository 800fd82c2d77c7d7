"""What fitting any kind of classifier takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.graphs.scoring import Formula
from mpd_tasks.reco.track_columns import Columns

# A feature that is missing less often than this is hidden in copies of some tracks.
_RARELY_MISSING = 0.01
_COPIED_SHARE = 0.05
# Copies are much harder than real tracks, and at full weight would take over the fit.
_COPY_WEIGHT = 0.1
_TRACKS_IN_BIN = 500
_MOST_BINS = 40


@dataclass(frozen=True)
class Classifier:
    """`log_odds` goes into the model. `trained` is the same from the library that fitted it."""

    log_odds: Formula
    trained: Callable[[Columns], np.ndarray]
    ranking: Mapping[str, float]
    facts: Mapping[str, Any]


def prepared(sets: Sequence[Labelled], features: Sequence[str], seed: int) -> list[Labelled]:
    """The training and the validation tracks as they are fitted to. Neither step depends on a
    track's label, so both leave the probability of an electron as it is."""
    train, rng = sets[0], np.random.default_rng(seed % 2**63)
    hideable = [
        name
        for name in features
        if name != train.momentum and np.isnan(train.columns[name]).mean() < _RARELY_MISSING
    ]
    sets = [_with_hidden_copies(tracks, hideable, rng) for tracks in sets]
    if train.momentum in features:
        knots, weights = _electron_weights(train)
        sets = [t.reweighted(np.exp(-np.interp(np.log(t.p), knots, np.log(weights)))) for t in sets]
    return [tracks.reweighted(1 / sets[0].weights.mean()) for tracks in sets]


def _with_hidden_copies(
    tracks: Labelled, names: Sequence[str], rng: np.random.Generator
) -> Labelled:
    """So that a model copes when a measurement that it always had is missing."""
    if not names:
        return tracks
    copies = tracks.take(rng.random(len(tracks)) < _COPIED_SHARE)
    hidden = rng.random((len(names), len(copies))) < 1 / (len(names) + 1)
    hidden[rng.integers(len(names), size=len(copies)), np.arange(len(copies))] = True
    changed = {
        n: np.where(rows, np.nan, copies.columns[n]) for n, rows in zip(names, hidden, strict=True)
    }
    return Labelled.concatenate([tracks, copies.with_columns(changed).reweighted(_COPY_WEIGHT)])


def _electron_weights(tracks: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """Their mean against log p. Dividing both classes by it lets rare momenta count as much as the
    sample's statistics there allow."""
    log_p, weights = np.log(tracks.p[tracks.electron]), tracks.weights[tracks.electron]
    count = min(len(log_p) // _TRACKS_IN_BIN + 1, _MOST_BINS)
    bins = np.array_split(np.argsort(log_p, kind="stable"), count)
    knots, means = (np.array([values[rows].mean() for rows in bins]) for values in (log_p, weights))
    return knots, means

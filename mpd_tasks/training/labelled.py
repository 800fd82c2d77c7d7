"""The labelled tracks that a classifier learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mpd_tasks.track_fields import ECAL_FIELDS, NO_TRUTH
from recochain.collection import Collection
from recochain.errors import InputError

_ELECTRON = 11


@dataclass(frozen=True)
class Labelled:
    columns: dict[str, np.ndarray]
    pdg: np.ndarray
    weights: np.ndarray

    @property
    def is_electron(self) -> np.ndarray:
        return abs(self.pdg) == _ELECTRON

    def take(self, rows: np.ndarray) -> "Labelled":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Labelled(columns, self.pdg[rows], self.weights[rows])


def labelled(tracks: Collection, names: Sequence[str], restore_secondaries: bool) -> Labelled:
    """The tracks that have a true species and that the model will score."""
    columns = {name: tracks.column(name, np.float32) for name in names}
    weights = tracks.column("weight", np.float32) if "weight" in tracks else np.ones(len(tracks))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("some weights are negative or not finite; correct or drop the column")
    scorable = (columns["p"] > 0) & ~np.isinf(list(columns.values())).any(0)
    known = tracks["pdg"] != NO_TRUTH
    everything = Labelled(columns, tracks["pdg"], weights)
    rows = np.flatnonzero(scorable & known)
    if not restore_secondaries or "from_generator" not in tracks:
        return everything.take(rows)
    # A MiniDst labels a secondary only if it reached the ECal. Left so, a displaced track with
    # no cluster would be unknown to the model, so copies without ECal stand in for the others.
    secondaries = np.flatnonzero(scorable & known & ~tracks.column("from_generator", bool))
    result = everything.take(np.concatenate([rows, secondaries]))
    if len(secondaries):
        result.weights[len(rows) :] *= weights[scorable & ~known].sum() / weights[secondaries].sum()
        for name in set(ECAL_FIELDS) & set(names):
            result.columns[name][len(rows) :] = np.nan
    return result

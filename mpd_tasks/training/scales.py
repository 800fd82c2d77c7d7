"""The bands and peaks of the training tracks, for the cuts and for the checks of later input."""

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.bands import Band, Bands
from mpd_tasks.reco.track_columns import TrackColumns
from mpd_tasks.track_fields import HADRONS
from recochain.models.card import FEWEST_TO_JUDGE

_BACKGROUND = {"muon": 13, **HADRONS}


def fit_bands(tracks: Labelled, meaning: TrackColumns) -> Bands:
    """Where the label tells only electron or not, the bulk of the hadrons is taken for pions."""
    species = {"pion": ~tracks.electron}
    if "species" in tracks.truth:
        species = {name: tracks.truth["species"] == code for name, code in _BACKGROUND.items()}
    found: dict[str, dict[str, Band]] = {role: {} for role in meaning.roles}
    for name, rows in {"electron": tracks.electron, **species}.items():
        own = tracks.take(rows)
        for role, column in meaning.roles.items():
            if band := Band.fit(own.p, own.columns[column], own.weights):
                found[role][name] = band
    return Bands(**found)


def electron_medians(tracks: Labelled, meaning: TrackColumns) -> dict[str, float]:
    found = {}
    for role, name in meaning.roles.items():
        values = tracks.columns[name][tracks.electron]
        if (values > 0).sum() >= FEWEST_TO_JUDGE:
            found[role] = float(f"{np.median(values[values > 0]):.5g}")
    return found

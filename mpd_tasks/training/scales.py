"""The bands and peaks of the training tracks, for the cuts and for the checks of later input."""

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.bands import Band, Bands
from mpd_tasks.reco.track_columns import TrackColumns
from recochain.models.card import FEWEST_TO_JUDGE

_HADRONS = {"muon": 13, "pion": 211, "kaon": 321, "proton": 2212, "deuteron": 1000010020}


def fit_bands(tracks: Labelled, meaning: TrackColumns) -> Bands:
    """Where the label tells only electron or not, the bulk of the hadrons is taken for pions."""

    def band(role: str, rows: np.ndarray) -> Band | None:
        values = tracks.columns[meaning.roles[role]][rows]
        return Band.fit(tracks.p[rows], values, tracks.weights[rows], logarithmic=role == "dedx")

    hadrons = {"pion": ~tracks.electron}
    if "species" in tracks.truth:
        hadrons = {name: tracks.truth["species"] == code for name, code in _HADRONS.items()}
    species = {"electron": tracks.electron, **hadrons} if "dedx" in meaning.roles else {}
    dedx = {name: found for name, rows in species.items() if (found := band("dedx", rows))}
    return Bands(dedx=dedx, **{r: band(r, tracks.electron) for r in meaning.roles if r != "dedx"})


def electron_medians(tracks: Labelled, meaning: TrackColumns) -> dict[str, float]:
    found = {}
    for role, name in meaning.roles.items():
        values = tracks.columns[name][tracks.electron]
        if (values > 0).sum() >= FEWEST_TO_JUDGE:
            found[role] = float(f"{np.median(values[values > 0]):.5g}")
    return found

"""The models and the cuts that a report compares, as functions of labelled tracks."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from mpd_tasks.evaluation.curves import measure_curves
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.reading import TrackSample
from mpd_tasks.graphs.cuts import Detectors
from mpd_tasks.reco.cut_based_pid import CutBasedPID
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.selector import Selector
from mpd_tasks.reco.track_columns import TrackColumns
from recochain.chain import Chain
from recochain.errors import InputError
from recochain.models.evaluation import Candidate

# Gives `score` and `selected`.
Method = Callable[[Labelled], Mapping[str, np.ndarray]]


def selectors(
    candidates: Sequence[Candidate], settings: Mapping[str, Any]
) -> tuple[dict[str, ElectronPID], ElectronPID, dict[str, CutBasedPID]]:
    """The models; the leading one, which is the first that recochain trained; and each stage of
    the cuts that its bands allow."""
    asked, usual = Chain([ElectronPID(), CutBasedPID()]).configure(settings).tasks
    assert isinstance(asked, ElectronPID) and isinstance(usual, CutBasedPID)
    pids = {}
    for candidate in candidates:
        # Cuts have one working point, whatever is asked of the models beside them.
        own = ElectronPID() if candidate.model.card.kind.startswith("cuts") else asked
        pids[candidate.name] = own.replace(model=candidate.path)
    leading = min(pids.values(), key=lambda pid: pid.is_imported)
    usual = usual.replace(bands=usual.bands or leading.model)
    usual.described  # noqa: B018  (a wrong file of bands is an error, and a lacking band is not)
    cuts, inputs = {}, {name for pid in pids.values() for name in pid.graph.inputs}
    for detectors in get_args(Detectors):
        stage = usual.replace(detectors=detectors)
        with suppress(InputError):
            if set(stage.graph.inputs) <= inputs:
                cuts[f"cuts, {detectors.upper().replace('ECAL', 'ECal')}"] = stage
    return pids, leading, cuts


def as_it_stands(selector: Selector) -> Method:
    return lambda tracks: selector.identify(tracks.columns)


def with_raw_marks(pid: ElectronPID, sample: TrackSample, meaning: TrackColumns) -> Method:
    """An imported model was trained on the marks that the other models have turned into NaN."""
    marks = {
        name: mark
        for name in pid.graph.inputs
        for mark in meaning.missing.get(name, ())
        if np.float32(mark) in sample.values(name)
    }
    scorer = pid.scoring_only()

    def method(tracks: Labelled) -> Mapping[str, np.ndarray]:
        raw = {name: np.nan_to_num(tracks.columns[name], nan=mark) for name, mark in marks.items()}
        return scorer.identify({**tracks.columns, **raw})

    return method


def cross_chosen(
    pid: ElectronPID, scoring: Method, tracks: Labelled, edges: Sequence[float]
) -> Method:
    """Without validation curves, each half of the tracks sets the other's thresholds."""
    score, points = scoring(tracks)["score"], []
    for rows in (tracks.truth["half"], ~tracks.truth["half"]):
        curves = measure_curves(score[rows], tracks.take(rows), edges)
        points.append(pid.requested_point(edges, curves, tracks.electron_fraction))

    def method(tracks: Labelled) -> Mapping[str, np.ndarray]:
        score = scoring(tracks)["score"]
        first, second = (point.threshold_at(tracks.p) for point in points)
        return {"score": score, "selected": score >= np.where(tracks.truth["half"], second, first)}

    return method

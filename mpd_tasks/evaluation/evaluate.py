"""Runs electron models and the cuts over labelled tracks, and gathers their figures."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, get_args

import numpy as np

from mpd_tasks.evaluation import page
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.metrics import Binned, gains, model_figures, selection_figures
from mpd_tasks.evaluation.options import TruthOptions, opened
from mpd_tasks.evaluation.reading import TRACKS, TrackSample
from mpd_tasks.evaluation.statistics import performance
from mpd_tasks.evaluation.variations import varied
from mpd_tasks.graphs.cuts import Detectors
from mpd_tasks.reco.cut_based_pid import CutBasedPID
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.selector import Selector
from mpd_tasks.reco.track_columns import TrackColumns
from recochain.chain import Chain
from recochain.collection import Collection
from recochain.errors import ConfigurationError, InputError
from recochain.io.as_before import read_as_before
from recochain.io.root_source import as_source
from recochain.models.evaluation import Candidate, EvaluationOptions
from recochain.parameters import parameter
from recochain.report import Report
from recochain.source import Source

_OVERTRAINED = 0.01
_FRACTION_TOLERANCE = 1.25


class EidEvaluation(EvaluationOptions, TruthOptions):
    variations: bool = parameter(True, "test on other detectors too")


def evaluate_electrons(
    candidates: Sequence[Candidate],
    source: Source,
    output: str | os.PathLike[str],
    settings: Mapping[str, Any],
    background: Any = None,
    **options: Any,
) -> dict[str, Any]:
    chosen = EidEvaluation(**options)
    report = Report("Electron identification", output, chosen.overwrite)
    pids, cuts = _selectors(candidates, settings)
    first = pids[candidates[0].name]
    sample, meaning, names = _read(list(pids.values()), source, background, chosen)
    tracks, left_out = sample.labelled(names, meaning)
    tracks = tracks.take(~tracks.truth["stand_in"] & _chosen_rows(tracks, candidates, chosen))
    tracks.require_both_classes("to test on", "check the input and the label")
    binned = Binned(tracks, first.loaded.card.details["intervals"])
    cut_figures = {
        name: selection_figures(cut.identify(tracks.columns)["selected"], binned)
        for name, cut in cuts.items()
    }
    fraction = np.average(tracks.electron, weights=tracks.weights)
    models, warnings = {}, []
    for candidate, pid in zip(candidates, pids.values(), strict=True):
        figures = models[candidate.name] = model_figures(pid, binned)
        if cut_figures:
            figures |= gains(figures, list(cut_figures.values())[-1])
        figures["share_seen_in_training"], notes = (
            (0.0, []) if chosen.held_out else candidate.seen(np.unique(tracks.truth["uid"]))
        )
        warnings += notes + _doubts(candidate.name, pid, figures, sample, tracks, fraction)
    metrics = {
        **{key: models[candidates[0].name][key] for key in ("auc", "efficiency", "purity")},
        "tracks": len(tracks),
        "electron_fraction": fraction,
        "track_cuts": meaning.stated_cuts(),
        "left_out": left_out,
        "summary": [
            page.headline(name, figures) for name, figures in (models | cut_figures).items()
        ],
        "warnings": warnings,
        "models": models,
        "cuts": cut_figures,
        "provenance": sample.provenance,
    }
    if chosen.variations:
        metrics["variations"] = _variations(
            {**pids, **dict(list(cuts.items())[-1:])}, tracks, meaning
        )
    page.fill(report, metrics)
    return report.write(metrics)


def _selectors(
    candidates: Sequence[Candidate], settings: Mapping[str, Any]
) -> tuple[dict[str, ElectronPID], dict[str, CutBasedPID]]:
    """The models, and each stage of the cuts that the first one's bands allow."""
    pid, usual = (
        Chain([ElectronPID(), CutBasedPID(bands=candidates[0].path)]).configure(settings).tasks
    )
    assert isinstance(pid, ElectronPID) and isinstance(usual, CutBasedPID)
    pids = {}
    for candidate in candidates:
        # Cuts have one working point, whatever is asked of the models beside them.
        asked = ElectronPID() if candidate.model.card.kind.startswith("cuts") else pid
        pids[candidate.name] = asked.replace(model=candidate.path)
    usual.described  # noqa: B018  (a wrong file of bands is an error, and a lacking band is not)
    cuts = {}
    for detectors in get_args(Detectors):
        stage = usual.replace(detectors=detectors)
        with suppress(InputError):
            if set(stage.graph.inputs) <= {n for each in pids.values() for n in each.graph.inputs}:
                cuts[f"cuts, {detectors.upper().replace('ECAL', 'ECal')}"] = stage
    return pids, cuts


def _read(
    pids: Sequence[ElectronPID], source: Source, background: Any, options: EidEvaluation
) -> tuple[TrackSample, TrackColumns, list[str]]:
    """The first model's card says where the truth is, and which track cuts hold."""
    first, *others = pids
    if any(other.meaning.momentum != first.meaning.momentum for other in others):
        raise ConfigurationError("the models name the momentum differently; evaluate them apart")
    names = [n for pid in pids for n in (*pid.graph.inputs, *pid.loaded.card.details["split_by"])]
    usual = first.meaning.model_copy(update={"weight": first.meaning.weight or "weight"})
    missing = {name: marks for pid in pids[::-1] for name, marks in pid.meaning.missing.items()}
    truth = options.truth_columns(usual, background is not None)
    meaning = first.meaning.model_copy(update={**truth, "missing": missing})
    required, optional = options.truth_needed(meaning)
    inputs = list(
        dict.fromkeys(names if options.held_out else (n for p in pids for n in p.graph.inputs))
    )
    fields, training = [*inputs, *required], first.loaded.card.training
    given = [source] if background is None else [source, as_source(background)]
    with opened(
        *(read_as_before(s, training, TRACKS, [*fields, *optional]) for s in given)
    ) as sources:
        sample = TrackSample.read(sources, fields, optional, options)
    return sample, meaning, inputs


def _chosen_rows(
    tracks: Labelled, candidates: Sequence[Candidate], options: EidEvaluation
) -> np.ndarray:
    rows = np.ones(len(tracks), bool)
    for card in (candidate.model.card for candidate in candidates if options.held_out):
        training = card.training
        rows &= tracks.split(card.details["split_by"], training["seed"], training["test_share"])[
            "test"
        ]
    return rows


def _doubts(
    name: str,
    pid: ElectronPID,
    figures: Mapping[str, Any],
    sample: TrackSample,
    tracks: Labelled,
    fraction: float,
) -> list[str]:
    """What would stop a run is only reported here, since the truth shows the damage."""
    doubts, point = [], pid.working_point
    try:
        pid.connect({TRACKS: sample.schema})
        pid.require_plausible(Collection(tracks.columns))
    except InputError as refusal:
        doubts.append(f"A run of {name} would stop on these tracks: {refusal}")
    if gaps := point.inner_gaps():
        doubts.append(f"{name} leaves some momenta empty: {point.explain(*gaps)}.")
    for kind, value in figures.get("ks_p_values", {}).items():
        if value < _OVERTRAINED:
            doubts.append(
                f"The scores of {name} for {kind} differ from those of its training (KS p = "
                f"{value:.2g}): it is overtrained, or these tracks are of another kind."
            )
    trained = pid.loaded.card.training["electron_fraction"]
    is_other_mix = abs(np.log(fraction / trained)) > np.log(_FRACTION_TOLERANCE)
    if is_other_mix and "purity" in point.request and pid.electron_fraction is None:
        doubts.append(
            f"Electrons are {100 * fraction:.3g}% of these tracks, and {name} expects "
            f"{100 * trained:.3g}%; use --set ElectronPID.electron_fraction={fraction:.3g}."
        )
    return doubts


def _variations(
    selectors: Mapping[str, Selector], tracks: Labelled, meaning: TrackColumns
) -> dict[str, Any]:
    return {
        variation: {
            name: performance(selector.identify(changed.columns)["selected"], changed)
            for name, selector in selectors.items()
        }
        for variation, changed in varied(tracks, meaning)
    }

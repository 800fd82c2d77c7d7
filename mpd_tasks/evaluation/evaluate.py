"""Runs electron models and the cuts over labelled tracks, and gathers their figures."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mpd_tasks.evaluation import page
from mpd_tasks.evaluation.doubts import doubts_about
from mpd_tasks.evaluation.labelled import INTERVALS, Labelled
from mpd_tasks.evaluation.methods import as_it_stands, cross_chosen, selectors, with_raw_marks
from mpd_tasks.evaluation.metrics import Binned, gains, model_figures, selection_figures
from mpd_tasks.evaluation.options import TruthOptions, opened
from mpd_tasks.evaluation.reading import TRACKS, TrackSample
from mpd_tasks.evaluation.statistics import performance
from mpd_tasks.evaluation.variations import varied
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.track_columns import TrackColumns
from recochain.errors import ConfigurationError
from recochain.io.as_before import read_as_before
from recochain.io.root_source import as_source
from recochain.models.evaluation import Candidate, EvaluationOptions
from recochain.parameters import parameter
from recochain.report import Report
from recochain.source import Source

_HALVING_SEED = -1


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
    pids, leading, cuts = selectors(candidates, settings)
    sample, meaning, names = _read(list(pids.values()), leading, source, background, chosen)
    tracks, left_out = sample.labelled(names, meaning)
    tracks = _to_test_on(tracks, pids.values() if chosen.held_out else ())
    edges = leading.loaded.card.details.get("intervals", INTERVALS)
    binned = Binned(tracks, edges)
    methods = {name: as_it_stands(selector) for name, selector in (pids | cuts).items()}
    cut_figures = {
        name: selection_figures(methods[name](tracks)["selected"], binned) for name in cuts
    }
    models, warnings, uids = {}, [], np.unique(tracks.truth["uid"])
    for candidate, (name, pid) in zip(candidates, pids.items(), strict=True):
        if pid.is_imported:
            methods[name] = with_raw_marks(pid, sample, meaning)
            if pid.threshold is None:
                methods[name] = cross_chosen(pid, methods[name], tracks, edges)
        figures = models[name] = model_figures(pid, methods[name](tracks), binned)
        if cut_figures:
            figures |= gains(figures, list(cut_figures.values())[-1])
        seen, notes = candidate.seen(uids)
        figures["share_seen_in_training"] = seen
        warnings += notes + doubts_about(name, pid, figures, sample.schema, tracks, meaning)
    metrics = {
        **{key: models[candidates[0].name][key] for key in ("auc", "efficiency", "purity")},
        "tracks": len(tracks),
        "electron_fraction": tracks.electron_fraction,
        "track_cuts": meaning.stated_cuts(),
        "weight": meaning.weight,
        "left_out": left_out,
        "summary": [page.headline(name, each) for name, each in (models | cut_figures).items()],
        "warnings": warnings,
        "models": models,
        "cuts": cut_figures,
        "provenance": sample.provenance,
    }
    if chosen.variations:
        shown = [*pids, *list(cuts)[-1:]]
        metrics["variations"] = {
            variation: {n: performance(methods[n](changed)["selected"], changed) for n in shown}
            for variation, changed in varied(tracks, meaning)
        }
    page.fill(report, metrics)
    return report.write(metrics)


def _read(
    pids: Sequence[ElectronPID],
    leading: ElectronPID,
    source: Source,
    background: Any,
    options: EidEvaluation,
) -> tuple[TrackSample, TrackColumns, list[str]]:
    """The leading model's card says where the truth is, and which track cuts hold."""
    usual, trained = leading.meaning, [pid for pid in pids if not pid.is_imported]
    if any(pid.meaning.momentum != usual.momentum for pid in trained):
        raise ConfigurationError("the models name the momentum differently; evaluate them apart")
    is_unweighted = leading.loaded.card.details.get("ignores_weights")
    defaults = usual.changed(weight="none" if is_unweighted else usual.weight or "weight")
    missing = {name: marks for pid in trained[::-1] for name, marks in pid.meaning.missing.items()}
    truth = options.truth_columns(defaults, background is not None)
    meaning = usual.changed(**truth, missing=missing)
    required, optional = options.truth_needed(meaning)
    names = [usual.momentum, *(name for pid in pids for name in pid.graph.inputs)]
    if options.held_out:
        if any(pid.meaning.event != meaning.event for pid in trained):
            raise ConfigurationError(
                "--held-out needs the --event that each model was trained with; evaluate the "
                "models apart, or on new tracks"
            )
        required += [meaning.event] if meaning.event else []
        names += [name for pid in trained for name in pid.loaded.card.details["split_by"]]
    names = list(dict.fromkeys(names))
    cut_only = [name for pid in trained for name in pid.meaning.cuts if name not in names]
    optional += cut_only
    sources = [source] if background is None else [source, as_source(background)]
    if trained:
        training, fields = leading.loaded.card.training, [*names, *required, *optional]
        sources = [read_as_before(each, training, TRACKS, fields) for each in sources]
    with opened(*sources) as sources:
        sample = TrackSample.read(sources, [*names, *required], optional, options)
    names += filter(sample.has, dict.fromkeys(cut_only))
    is_weighted = meaning.weight and sample.has(meaning.weight, any)
    weight = meaning.weight if is_weighted else None
    return sample, meaning.within(names).changed(weight=weight), names


def _to_test_on(tracks: Labelled, held_out_from: Iterable[ElectronPID]) -> Labelled:
    rows = ~tracks.truth["stand_in"]
    for card in (pid.loaded.card for pid in held_out_from if not pid.is_imported):
        split = card.details["split_by"], card.training["seed"], card.training["test_share"]
        rows &= tracks.split(*split)["test"]
    tracks = tracks.take(rows)
    tracks.require_both_classes("to test on", "check the input and the label")
    half = tracks.split(tracks.columns, _HALVING_SEED, 0.5)["test"]
    return replace(tracks, truth={**tracks.truth, "half": half})

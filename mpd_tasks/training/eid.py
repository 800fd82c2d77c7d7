"""Trains, tests and exports an electron classifier."""

import os
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from importlib.util import find_spec
from typing import Any

import numpy as np

from mpd_tasks.evaluation.curves import measure_curves
from mpd_tasks.evaluation.labelled import INTERVALS, Labelled
from mpd_tasks.evaluation.options import opened
from mpd_tasks.evaluation.statistics import score_histograms
from mpd_tasks.reco.bands import Bands
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.selection import scores
from mpd_tasks.reco.tables import TABLES_KEY, Tables
from mpd_tasks.track_fields import PAPER_INPUTS
from mpd_tasks.training.card import default_point, describe_point, tested
from mpd_tasks.training.columns import read_tracks
from mpd_tasks.training.kinds import fit_kind
from mpd_tasks.training.options import EidOptions
from mpd_tasks.training.scales import electron_medians, fit_bands
from recochain.engine.provenance import versions
from recochain.errors import InputError
from recochain.extras import require_extra
from recochain.io.atomic import check_output
from recochain.models.card import Card, InputField
from recochain.models.model import Graph
from recochain.models.saving import model_path, save
from recochain.training.checkpoint import Checkpoint

_FEWEST_BEYOND = 100
_FEWEST_EVENTS = 30
_NEVER_MISSING = 0.001
_LARGEST_MEDIAN_GEV = 20


def train_eid(
    inputs: Any, output: str | os.PathLike[str], *, background: Any = None, **options: Any
) -> Card:
    """Train on labelled tracks, write the model, and return its card.

    With `background`, its tracks are hadrons and those of `inputs` are electrons. The options are
    `kind`, `features`, `label`, `momentum`, `weight`, `event`, `missing`, `cuts`, `intervals`,
    `layers`, `test_share`, `epochs`, `minutes`, `seed`, `workers`, `events`, `progress`,
    `overwrite` and `resume`.
    """
    chosen, path = EidOptions(**options), model_path(output)
    if not all(map(find_spec, chosen.libraries)):
        require_extra("train", f"the kind {chosen.kind}")
    checkpoint = Checkpoint(path, chosen)
    with opened(inputs, background) as sources:
        check_output(path, chosen.overwrite, [p for source in sources for p in source.paths()])
        sample, features, meaning = read_tracks(sources, chosen)
    names = list(dict.fromkeys([meaning.momentum, *features, *chosen.cuts]))
    tracks, left_out = sample.labelled(names, meaning)
    checkpoint.bind([*tracks.columns.values(), *tracks.truth.values()])
    edges = _edges(tracks, chosen)
    sets = _split(tracks, names, meaning.event, chosen)
    train, validation, test = sets.values()
    tables = Tables(bands=fit_bands(train, meaning))
    fitted = fit_kind(
        sets, features, meaning, tables.bands, chosen.intervals or INTERVALS, chosen, checkpoint
    )
    graph = Graph(fitted.graph.SerializeToString())
    if fitted.parts:
        real = train.take(~train.truth["stand_in"])
        tables.curves = measure_curves(scores(graph, validation.columns), validation, edges)
        tables.training_scores = score_histograms(scores(graph, real.columns), real)
    point = default_point(edges, tables.curves)
    meaning = meaning.changed(roles=meaning.within(graph.inputs).roles)
    tables.bands = Bands(**{role: getattr(tables.bands, role) for role in meaning.roles})
    card = Card(
        task=ElectronPID.model_task,
        kind=chosen.kind,
        inputs={n: InputField.of(tracks.columns[n], _unit(n, chosen)) for n in graph.inputs},
        outputs={
            "score": "probability of an electron, in the training mix"
            if fitted.parts
            else "1 for a track that passes the cuts, and otherwise 0"
        },
        training={
            "tracks": {name: len(part) for name, part in sets.items()},
            "left_out": left_out,
            "electron_fraction": tracks.electron_fraction,
            "test_share": chosen.test_share,
            **sample.provenance,
            "seed": chosen.seed,
            "versions": versions(*chosen.libraries),
        },
        metrics={"test": tested(scores(graph, test.columns), test, point, tables)},
        details={
            "columns": meaning.model_dump(),
            "always_measured": _always_measured(validation, graph.inputs) if fitted.parts else [],
            "ignores_weights": chosen.weight == "none",
            "split_by": names,
            "scales": electron_medians(train, meaning),
            "track_tags": sample.schema.tags,
            "intervals": edges,
            "working_point": describe_point(point, tables.curves),
            "classifiers": fitted.parts,
        },
    )
    fitted.graph.metadata_props.add(key=TABLES_KEY, value=tables.model_dump_json())
    seen = np.unique(np.concatenate([train.truth["uid"], validation.truth["uid"]]))
    save(fitted.graph, card, seen, path, chosen.overwrite)
    checkpoint.remove()
    return card


def _edges(tracks: Labelled, options: EidOptions) -> list[float]:
    """The intervals as far as the tracks cover them. The paper's grow if many lie beyond."""
    edges = list(options.intervals or INTERVALS)
    if not options.intervals:
        if (median := np.median(tracks.p)) > _LARGEST_MEDIAN_GEV:
            raise InputError(
                f"{tracks.momentum} has the median {median:.4g}, so the usual momentum intervals, "
                "in GeV/c, do not fit; give yours with --intervals"
            )
        edges += [np.inf] * int((tracks.p >= edges[-1]).sum() >= _FEWEST_BEYOND)
    low = _two_digits(tracks.p.min(), ROUND_FLOOR)
    high = _two_digits(np.nextafter(tracks.p.max(), np.inf), ROUND_CEILING)
    if len(covered := np.unique(np.clip(edges, low, high))) < 2:
        raise InputError(f"{tracks.momentum} runs from {low:g} to {high:g}; give such --intervals")
    return covered.tolist()


def _two_digits(value: float, rounding: str) -> float:
    return float(Context(2, rounding).create_decimal(str(value)))


def _split(
    tracks: Labelled, names: Sequence[str], event: str | None, options: EidOptions
) -> dict[str, Labelled]:
    tracks.require_both_classes("in the input", "a classifier needs both; check the label")
    masks = tracks.split(names, options.seed, options.test_share)
    masks["test"] &= ~tracks.truth["stand_in"]
    sets = {name: tracks.take(mask) for name, mask in masks.items()}
    remedy = "give more events"
    if event and len(values := np.unique(tracks.truth["event"])) < _FEWEST_EVENTS:
        remedy = f"the column {event} has {len(values)} values, so name another --event, or none"
    for name, part in sets.items():
        part.require_both_classes(f"in the {name} set", remedy)
    return sets


def _always_measured(tracks: Labelled, names: Sequence[str]) -> list[str]:
    """The thresholds say nothing of a track that lacks one of these."""
    return [name for name in names if np.isnan(tracks.columns[name]).mean() < _NEVER_MISSING]


def _unit(name: str, options: EidOptions) -> str:
    return "" if options.intervals and name == options.momentum else PAPER_INPUTS.get(name, "")

"""Fits each kind of model, and builds its graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from scipy.special import expit

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.graphs.cuts import Windows, cuts_graph
from mpd_tasks.graphs.scoring import by_interval, probability, scoring_graph
from mpd_tasks.reco.bands import Bands
from mpd_tasks.reco.selection import scores
from mpd_tasks.reco.track_columns import TrackColumns
from mpd_tasks.reco.working_points import span
from mpd_tasks.training.classifier import Classifier, prepared
from mpd_tasks.training.options import EidOptions
from recochain.models.model import Graph
from recochain.models.saving import require_same
from recochain.training.checkpoint import Checkpoint

_SMOOTH_LAYERS = (32, 32, 16)
_PAPER_LAYERS = (32,)
_ROWS_CHECKED = 20_000


@dataclass(frozen=True)
class Fitted:
    """`parts` has the ranking and the facts of each classifier in the graph."""

    graph: onnx.ModelProto
    parts: list[dict[str, Any]] = field(default_factory=list)


def fit_kind(
    sets: Mapping[str, Labelled],
    features: Sequence[str],
    meaning: TrackColumns,
    bands: Bands,
    edges: Sequence[float],
    options: EidOptions,
    checkpoint: Checkpoint,
) -> Fitted:
    inputs = list(sets["train"].columns)
    if options.kind.startswith("cuts"):
        windows = Windows().replace(detectors=options.kind.partition("-")[2] or "tpc+tof+ecal")
        return Fitted(cuts_graph(windows, bands, meaning.changed(cuts=options.cuts)))
    is_binned = options.kind.endswith("binned")
    limits = list(edges) if is_binned else [0, np.inf]
    both = prepared([sets["train"], sets["validation"]], features, options.seed)
    pairs = list(
        zip(*([t.take(rows) for rows in t.in_intervals(limits)] for t in both), strict=True)
    )
    for ends, pair in zip(pairwise(limits), pairs, strict=True):
        for name, tracks in zip(("training", "validation"), pair, strict=True):
            remedy = "choose other --intervals, or give more events"
            tracks.require_both_classes(f"among the {name} tracks at {span(*ends)}", remedy)
    each = options.replace(minutes=options.minutes and options.minutes / len(pairs))
    classifiers = [_fit(t, v, features, each, None if is_binned else checkpoint) for t, v in pairs]
    formulas = [classifier.log_odds for classifier in classifiers]
    log_odds = by_interval(meaning.momentum, limits, formulas) if is_binned else formulas[0]
    graph = scoring_graph(inputs, meaning, probability(log_odds))
    exported = Graph(graph.SerializeToString())
    for classifier, (_, validation) in zip(classifiers, pairs, strict=True):
        rows = {n: v[:: len(v) // _ROWS_CHECKED + 1].copy() for n, v in validation.columns.items()}
        require_same("score", expit(classifier.trained(rows)), scores(exported, rows))
    parts = [
        {"p": list(ends), "ranking": classifier.ranking, **classifier.facts}
        for ends, classifier in zip(pairwise(limits), classifiers, strict=True)
    ]
    return Fitted(graph, parts)


def _fit(
    train: Labelled,
    validation: Labelled,
    features: Sequence[str],
    options: EidOptions,
    checkpoint: Checkpoint | None,
) -> Classifier:
    # Each of these loads its library, which takes seconds and may not be installed.
    if options.kind.startswith("bdt"):
        from mpd_tasks.training.boosting import fit_trees

        return fit_trees(train, validation, features, options)
    from mpd_tasks.training.network import fit_network

    is_smooth = options.kind == "smooth"
    layers = options.layers or (_SMOOTH_LAYERS if is_smooth else _PAPER_LAYERS)
    return fit_network(
        train, validation, features, layers, "silu" if is_smooth else "tanh", options, checkpoint
    )

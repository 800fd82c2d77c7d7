"""Boosted decision trees, from LightGBM."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import lightgbm
import numpy as np

from mpd_tasks.evaluation.importance import ranking
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.track_columns import Columns
from mpd_tasks.training.classifier import Classifier
from recochain.models.builder import Value
from recochain.models.sample import TrainingOptions
from recochain.models.trees import Split, summed_leaves

_MOST_TREES = 600
_PATIENCE = 30
_SETTINGS = {
    "objective": "binary",
    "learning_rate": 0.08,
    "num_leaves": 31,
    "min_data_in_leaf": 40,
    # A leaf of one class has almost no curvature, and would otherwise take a huge step.
    "max_delta_step": 3.0,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}

Node = Mapping[str, Any]


def fit_trees(
    train: Labelled, validation: Labelled, features: Sequence[str], options: TrainingOptions
) -> Classifier:
    def matrix(columns: Columns) -> np.ndarray:
        return np.column_stack([columns[name] for name in features])

    def stop_in_time(state: lightgbm.callback.CallbackEnv) -> None:
        if options.minutes and time.thread_time() - started > 60 * options.minutes:
            raise lightgbm.EarlyStopException(state.iteration, state.evaluation_result_list or [])

    started, unit = time.thread_time(), train.weights[train.electron].mean()
    fitted, checked = (
        lightgbm.Dataset(matrix(t.columns), t.electron, weight=t.weights / unit)
        for t in (train, validation)
    )
    booster = lightgbm.train(
        _SETTINGS
        | {"lambda_l2": 1.0, "num_threads": options.workers, "seed": options.seed % 2**31},
        fitted,
        options.epochs or _MOST_TREES,
        valid_sets=[checked],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False), stop_in_time],
    )
    roots = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]]

    def in_graph(columns: Mapping[str, Value]) -> Value:
        stacked = columns[features[0]].graph.stack([columns[name] for name in features])
        return summed_leaves(stacked, [_converted(root) for root in roots])

    def trained(columns: Columns) -> np.ndarray:
        return np.asarray(booster.predict(matrix(columns), raw_score=True, num_threads=1))

    facts = {"trees": len(roots), "seconds": round(time.thread_time() - started, 1)}
    return Classifier(
        in_graph, trained, ranking(features, _importance(roots, len(features))), facts
    )


def _converted(node: Node) -> Split | float:
    if "leaf_value" in node:
        return node["leaf_value"]
    cut = node["threshold"]
    # LightGBM reads NaN as 0 in a feature that was never missing.
    missing_goes_below = node["default_left"] if node["missing_type"] == "NaN" else cut >= 0
    below, above = _converted(node["left_child"]), _converted(node["right_child"])
    return Split(node["split_feature"], cut, below, above, missing_goes_below)


def _importance(roots: Sequence[Node], n_features: int) -> np.ndarray:
    """The paper's ranking, summed as TMVA does. LightGBM's gain includes the node's weight."""
    total = np.zeros(n_features)
    for root in roots:
        squares = np.zeros(n_features)
        for node in _splits(root):
            squares[node["split_feature"]] += node["split_gain"] ** 2
        total += squares / (squares.sum() or 1)
    return np.sqrt(total)


def _splits(node: Node) -> Iterator[Node]:
    if "split_feature" in node:
        yield node
        yield from _splits(node["left_child"])
        yield from _splits(node["right_child"])

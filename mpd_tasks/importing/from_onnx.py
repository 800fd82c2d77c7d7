"""Imports a classifier that scikit-learn, XGBoost, LightGBM or torch exported to ONNX."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from mpd_tasks.importing import choosing
from mpd_tasks.importing.common import File, checked_output, content_of, filled, origin, publish
from mpd_tasks.importing.options import OnnxOptions
from recochain import limits
from recochain.errors import ConfigurationError, InputError, one_line
from recochain.models.builder import Builder, Value
from recochain.models.card import CARD_KEY, Card
from recochain.models.foreign import ForeignModel, Port
from recochain.models.model import Graph

_TRIAL_ROWS = 200


def import_onnx(classifier: File, output: File, **settings: Any) -> Card:
    """Write an ONNX classifier as a model for ElectronPID, and return its card.

    The settings are `features=["p", "dedx"]`, `missing={"beta": -1}`, `momentum`, `overwrite`,
    and, where the file leaves a doubt, `score_output`, `signal_class` and `scores_are`.
    """
    options, source = OnnxOptions(**settings), Path(classifier).expanduser()
    path = checked_output(output, [source], options)
    content = content_of(source, limits.FOREIGN_MODEL_BYTES)
    model = ForeignModel(content, source)
    if CARD_KEY in model.metadata:
        raise ConfigurationError(f"{source} has a card already; use it as it is")
    bound = choosing.features(model.inputs, options.features)
    names = list(options.features or [port.name for port in bound])
    marks = options.marks(names)
    chosen = choosing.output(list(model.outputs), options.score_output)
    included = model.giving(chosen)

    def wrapped(score: Callable[[Value, Mapping[str, Value]], Value]) -> onnx.ModelProto:
        graph = Builder(names)
        columns = filled(graph.inputs, marks)
        return graph.finish({"score": score(_applied(included, bound, columns), columns)})

    trial = _trial(wrapped(lambda raw, _: raw.astype(np.float32).reshape(-1)), source)
    width = trial.shape[1]
    index, label = choosing.signal(width, model.class_labels, options.signal_class)
    choosing.require_kind(trial, options.scores_are, chosen)
    # An integer cannot hold NaN.
    takes_nan = [n for port, own in bound.items() for n in own if port.dtype.kind == "f"]
    takes_nan = takes_nan if model.takes_nan else []

    def score(raw: Value, columns: Mapping[str, Value]) -> Value:
        found = _signal(raw.astype(np.float64).reshape(-1, width), width, index, options)
        tested = filled(columns, dict.fromkeys(takes_nan, 0))
        return found + found.graph.nan_unless_finite(list(tested.values()))

    graph = wrapped(score)
    _trial(graph, source)
    meaning = "the raw score" if options.scores_are == "raw" else "the probability"
    return publish(
        graph,
        path,
        options,
        kind="onnx",
        inputs=dict.fromkeys(names),
        score=f"{meaning}{f' of class {label}' if label else ''}, from the output '{chosen}'",
        origins=[origin(source, content) | {"producer": model.producer}],
        takes_nan=bool(takes_nan),
    )


def _applied(
    model: onnx.ModelProto, bound: Mapping[Port, Sequence[str]], columns: Mapping[str, Value]
) -> Value:
    """A track is added and dropped again, since some operators fail on an event without any."""
    first, feeds = next(iter(columns.values())), {}
    for port, names in bound.items():
        rows = first.graph.stack([columns[name] for name in names]).op("Transpose")
        rows = rows.op("Concat", np.ones((1, len(names))), axis=0)
        shape = [size or len(names) for size in port.shape]
        feeds[port.name] = rows.reshape(-1, *shape).astype(port.dtype)
    is_nan = first.op("IsNaN")
    return first.graph.include(model, feeds).op("Compress", is_nan | ~is_nan, axis=0)


def _signal(scores: Value, width: int, index: int, options: OnnxOptions) -> Value:
    """`scores` has a column for each class."""
    by_class = scores.op("Transpose")
    own = by_class.take(index)
    if options.scores_are == "logits":
        others = 1 + (-own).op("Exp") if width == 1 else np.ones(width) @ (by_class - own).op("Exp")
        own = 1 / others
    return own.astype(np.float32)


def _trial(graph: onnx.ModelProto, source: Path) -> np.ndarray:
    """Scores for invented tracks of many sizes, a row each. They must not depend on the batch."""
    random, shape = np.random.default_rng(0), (len(graph.graph.input), _TRIAL_ROWS)
    table = random.normal(1, 1, shape) * 10 ** random.uniform(-1, 1.5, shape)
    table[:, ::2] = abs(table[:, ::2])
    remedy = "export it with a free first axis, and with standard operators"
    try:
        runner = Graph(graph.SerializeToString())
        whole, *parts = (
            runner.run(dict(zip(runner.inputs, part.astype(np.float32), strict=True)))["score"]
            for part in (table, table[:, :1], table[:, 1:])
        )
    except Exception as error:  # onnxruntime's errors share no base class
        raise InputError(
            f"{source} does not run on any number of tracks ({one_line(error)}); {remedy}"
        ) from error
    joined = np.concatenate(parts)
    is_whole = len(whole) == len(joined) == _TRIAL_ROWS * len(parts[0]) > 0
    if not is_whole or not np.allclose(whole, joined, 1e-3, 1e-3, equal_nan=True):
        raise InputError(
            f"{source} does not score each track by itself; export it for evaluation, with the "
            "tracks along the first axis"
        )
    return whole.reshape(_TRIAL_ROWS, -1)

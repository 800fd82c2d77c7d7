"""Imports TMVA's weight files."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mpd_tasks.graphs.scoring import Formula, by_interval
from mpd_tasks.importing.common import File, checked_output, content_of, filled, origin, publish
from mpd_tasks.importing.options import TmvaOptions
from recochain import limits
from recochain.errors import ConfigurationError, listing
from recochain.models.builder import Builder, Value
from recochain.models.card import Card, InputField
from recochain.tmva.classifier import TmvaClassifier


def import_tmva(weights: File | Sequence[File], output: File, **settings: Any) -> Card:
    """Write a TMVA classifier as a model for ElectronPID, and return its card.

    `weights` is one XML file, or one for each momentum interval, lowest first. The settings are
    `missing={"beta": -1}`, `momentum="p"`, `intervals=[0, 1, 5]` and `overwrite`.
    """
    options = TmvaOptions(**settings)
    listed = [weights] if isinstance(weights, str | os.PathLike) else weights
    sources = [Path(each).expanduser() for each in listed]
    _require_one_for_each_interval(len(sources), options.intervals)
    path, classifiers, origins = checked_output(output, sources, options), [], []
    for source in sources:
        content = content_of(source, limits.WEIGHT_FILE_BYTES)
        classifiers.append(TmvaClassifier(content, str(source)))
        origins.append(origin(source, content) | classifiers[-1].facts)
    names = list(dict.fromkeys(name for each in classifiers for name in each.columns))
    if options.intervals and options.momentum not in names:
        if "momentum" not in options.given():
            raise ConfigurationError(
                f"--intervals needs --momentum (momentum=); the files read: {listing(names)}"
            )
        names.append(options.momentum)
    formulas = [_guarded(each, options.marks(names)) for each in classifiers]
    graph = Builder(names)
    if options.intervals:
        score = by_interval(options.momentum, options.intervals, formulas)(graph.inputs)
        score += graph.nan_unless_finite([graph.inputs[options.momentum]])
    else:
        score = formulas[0](graph.inputs)
    ends = {each.method.limits for each in classifiers}
    ranges = sorted(f"from {each[0]} to {each[1]}" if each else "of any size" for each in ends)
    return publish(
        graph.finish({"score": score}),
        path,
        options,
        kind="tmva-" + "+".join(sorted({each.kind.lower() for each in classifiers})),
        inputs={name: _range(name, classifiers) for name in names},
        score=f"TMVA's own, {' or '.join(ranges)}",
        origins=origins,
        file_intervals=options.intervals,
        rows_per_call=min(
            filter(None, (c.method.rows_per_call for c in classifiers)), default=None
        ),
    )


def _require_one_for_each_interval(files: int, edges: Sequence[float] | None) -> None:
    if not files:
        raise ConfigurationError("name at least one weight file")
    if files != (1 if edges is None else len(edges) - 1):
        raise ConfigurationError(
            f"with one file for each momentum interval, --intervals needs {files + 1} edges here, "
            f"but has {len(edges or ())}"
        )


def _guarded(classifier: TmvaClassifier, marks: Mapping[str, float]) -> Formula:
    """Only its own columns count, since another interval's file may need a detector more."""

    def score(columns: Mapping[str, Value]) -> Value:
        own = filled({name: columns[name] for name in classifier.columns}, marks)
        found = classifier.score(own)
        return found + found.graph.nan_unless_finite(list(own.values()))

    return score


def _range(name: str, classifiers: Sequence[TmvaClassifier]) -> InputField | None:
    """Known only if it is in every interval."""
    if not all(name in each.ranges for each in classifiers):
        return None
    lows, highs = zip(*(each.ranges[name] for each in classifiers), strict=True)
    return InputField.between(min(lows), max(highs))

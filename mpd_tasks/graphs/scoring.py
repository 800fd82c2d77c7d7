"""What every electron model does around its classifier."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx

from mpd_tasks.reco.track_columns import TrackColumns
from recochain.models.builder import Builder, Value

# From columns with NaN for what is missing, one number for each track.
Formula = Callable[[Mapping[str, Value]], Value]


def scoring_graph(inputs: Sequence[str], meaning: TrackColumns, score: Formula) -> onnx.ModelProto:
    """The score is NaN for a track without a momentum, or with an infinite value."""
    graph = Builder(inputs)
    columns = dict(graph.inputs)
    for name in inputs:
        for mark in meaning.missing.get(name, ()):
            columns[name] = columns[name].op("Equal", mark).where(np.nan, columns[name])
    infinite = graph.stack(list(columns.values())).op("IsInf").astype(np.float32)
    # A product, since onnxruntime sums along the first axis several times more slowly.
    usable = (columns[meaning.momentum] > 0) & (np.ones(len(inputs)) @ infinite < 1)
    return graph.finish({"score": usable.where(score(columns), np.nan)})


def probability(log_odds: Formula) -> Formula:
    # Onnxruntime's Sigmoid is too coarse near 0 and 1, where the working points lie.
    return lambda columns: 1 / (1 + (-log_odds(columns)).op("Exp"))


def by_interval(momentum: str, edges: Sequence[float], formulas: Sequence[Formula]) -> Formula:
    """Each track goes to its interval's formula. The first and the last take what lies beyond."""

    def routed(columns: Mapping[str, Value]) -> Value:
        p = columns[momentum]
        limits, result = [-np.inf, *edges[1:-1], np.inf], p * np.nan
        for index, formula in enumerate(formulas):
            rows = ((p >= limits[index]) & (p < limits[index + 1])).op("NonZero").reshape(-1)
            own = {name: values.op("Gather", rows) for name, values in columns.items()}
            result = result.op("ScatterElements", rows, formula(own))
        return result

    return routed

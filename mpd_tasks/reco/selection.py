"""Scores tracks and applies a working point. An event loop calls this, so it counts numpy calls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import WorkingPoint
from recochain.models.model import Graph


def scores(graph: Graph, columns: Columns) -> np.ndarray:
    inputs = {name: np.asarray(columns[name], np.float32) for name in graph.inputs}
    rows, size = len(inputs[graph.inputs[0]]), graph.rows_per_call
    starts = range(0, max(rows, 1), size)
    calls = ({name: v[start : start + size] for name, v in inputs.items()} for start in starts)
    return np.concatenate([graph.run(call)["score"] for call in calls])


class Block(NamedTuple):
    """Some tracks, without their marks: as one table, and as its rows by name."""

    table: np.ndarray
    columns: Columns
    passed: np.ndarray


class Selection:
    """For one set of columns: the graph's, and any `cut_only` that the tracks have."""

    def __init__(
        self,
        graph: Graph,
        meaning: TrackColumns,
        point: WorkingPoint,
        momentum: str | None,
        indispensable: Sequence[str],
        cut_only: Sequence[str],
    ) -> None:
        self._graph, self._point, self._momentum = graph, point, momentum
        self._meaning = meaning.within([*graph.inputs, *cut_only])
        self._indispensable, self._has_cut_only = list(indispensable), bool(cut_only)
        cut = list(self._meaning.cuts)
        self.names = list(dict.fromkeys([*cut, *indispensable, *graph.inputs]))
        self._cut_rows = slice(len(cut))
        self._indispensable_rows = slice(len(cut), len(cut) + len(indispensable))

    def block(self, columns: Columns) -> Block:
        table = np.array([columns[name] for name in self.names], np.float32)
        named = dict(zip(self.names, table, strict=True))
        if self._meaning.missing:
            table[:] = list(self._meaning.cleaned(named).values())
        return Block(table, named, self._meaning.passing_rows(table[self._cut_rows]))

    def select(self, block: Block) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        """The results, and the numbers of tracks that the working point does not cover."""
        table, columns, passed = block
        if self._has_cut_only or len(passed) > self._graph.rows_per_call:
            score = scores(self._graph, columns)
        else:
            score = self._graph.run(columns)["score"]
        p = columns[self._momentum] if self._momentum else np.ones(len(score))
        threshold = self._point.threshold_at(p)
        selected, unsupported = (score >= threshold) & passed, {}
        if np.count_nonzero(beyond := np.isnan(threshold)):
            unsupported = self._point.count_unsupported(p[beyond & passed])
        if np.count_nonzero(lacking := np.isnan(table[self._indispensable_rows])):
            selected &= ~lacking.any(0)
            for name, count in zip(self._indispensable, lacking.sum(1).tolist(), strict=True):
                if count:
                    why = f"tracks not selected, as the model was not validated without {name}"
                    unsupported[why] = count
        return {"score": score, "selected": selected}, unsupported

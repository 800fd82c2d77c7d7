"""What the tasks that pick out electrons share."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np

from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import WorkingPoint
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.models.columns import as_collection, row_aligned
from recochain.models.model import Graph
from recochain.parameters import parameter
from recochain.schema import Need
from recochain.task import Task, reads, writes

# Onnxruntime is fastest while a call's activations stay in the processor's cache.
_TRACKS_PER_CALL = 4096
_SAMPLE_TRACKS = 20_000
_FEWEST_PASSING = 0.05


def scores(graph: Graph, columns: Columns) -> np.ndarray:
    inputs = {name: np.asarray(columns[name], np.float32) for name in graph.inputs}
    calls = [
        graph.run({n: v[start : start + _TRACKS_PER_CALL] for n, v in inputs.items()})["score"]
        for start in range(0, max(len(inputs[graph.inputs[0]]), 1), _TRACKS_PER_CALL)
    ]
    return np.concatenate(calls)


class Selector(Task):
    ignores_runs = True

    tracks: str = reads("Track", "p")
    electrons: str = writes("Electron", score="float32", selected="bool")
    check_inputs: bool = parameter(True, "refuse inputs in another unit or scale")

    @property
    @abstractmethod
    def graph(self) -> Graph: ...

    @property
    @abstractmethod
    def meaning(self) -> TrackColumns: ...

    @property
    @abstractmethod
    def working_point(self) -> WorkingPoint: ...

    @abstractmethod
    def judge(self, sample: Columns) -> None:
        """Refuse tracks that would get plausible, wrong answers."""

    def inputs(self) -> dict[str, Need]:
        return {self.tracks: Need(tuple(self.graph.inputs))}

    def check(self, sample: Chunk) -> None:
        self.require_plausible(sample[self.tracks])

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        tracks, meaning = chunk[self.tracks], self.meaning
        results = self.identify(tracks.columns)
        cleaned = meaning.cleaned(tracks.columns)
        chunk.count("tracks", len(tracks))
        for role in filter(meaning.roles.__contains__, ("beta_tof", "e_over_p")):
            name = meaning.roles[role]
            chunk.count(f"tracks with {name}", np.isfinite(cleaned[name]).sum())
        chunk.count("tracks selected", results["selected"].sum())
        barred = {
            "tracks without a score": np.isnan(results["score"]).sum(),
            "tracks outside the track cuts": (~meaning.passing(cleaned)).sum(),
            **self._unsupported(tracks),
        }
        for why in filter(barred.__getitem__, barred):
            chunk.count(why, barred[why])
        return {self.electrons: Collection(results, tracks.offsets)}

    def predict(self, tracks: Any) -> dict[str, Any]:
        """`score` and `selected` from named columns, flat or with a list per event."""
        rows = as_collection(tracks, self.graph.inputs)
        self.require_plausible(rows)
        for why in self._unsupported(rows):
            warnings.warn(why, stacklevel=2)
        return row_aligned(rows, self.identify(rows.columns))

    def identify(self, columns: Columns) -> dict[str, np.ndarray]:
        """`predict` for flat arrays, with no checks."""
        inputs = {name: np.asarray(columns[name], np.float32) for name in self.graph.inputs}
        score, meaning = scores(self.graph, inputs), self.meaning
        selected = score >= self.working_point.threshold_at(inputs[meaning.momentum])
        if meaning.cuts:
            selected &= meaning.passing(meaning.cleaned(inputs))
        return {"score": score, "selected": selected}

    def _unsupported(self, tracks: Collection) -> dict[str, int]:
        p, point = tracks[self.meaning.momentum], self.working_point
        counts = {gap: int(((gap[0] <= p) & (p < gap[1])).sum()) for gap in point.gaps()}
        return {
            f"tracks not selected, as {point.explain(gap)}": n for gap, n in counts.items() if n
        }

    def require_plausible(self, tracks: Collection) -> None:
        if self.check_inputs:
            sample = {name: tracks[name][:_SAMPLE_TRACKS] for name in self.graph.inputs}
            sample = self.meaning.cleaned(sample)
            passed = self.meaning.passing(sample)
            # When hardly any pass, another unit may be the reason.
            if _FEWEST_PASSING < passed.sum() / max(len(passed), 1) < 1:
                sample = {name: values[passed] for name, values in sample.items()}
            self.judge(sample)

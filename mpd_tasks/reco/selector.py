"""What the tasks that pick out electrons share."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import WorkingPoint
from mpd_tasks.track_fields import DTYPES
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.watch import Watch
from recochain.models.columns import as_collection, column_names, row_aligned
from recochain.models.model import Graph
from recochain.parameters import parameter
from recochain.schema import Need
from recochain.task import Task, reads, writes

_SAMPLE_TRACKS = 20_000
_JUDGED_ALONE = 2000
_FEWEST_PASSING = 0.05


def scores(graph: Graph, columns: Columns) -> np.ndarray:
    inputs = {name: np.asarray(columns[name], np.float32) for name in graph.inputs}
    rows, size = len(inputs[graph.inputs[0]]), graph.rows_per_call
    if rows <= size:
        return graph.run(inputs)["score"]
    calls = ({n: v[i : i + size] for n, v in inputs.items()} for i in range(0, rows, size))
    return np.concatenate([graph.run(call)["score"] for call in calls])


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

    @property
    def indispensable(self) -> Sequence[str]:
        """Inputs without which the working point does not hold."""
        return ()

    @abstractmethod
    def check_ranges(self, sample: Columns) -> None:
        """Refuse tracks in another unit. Every `predict` calls it, so it must be quick."""

    @abstractmethod
    def check_scales(self, sample: Columns) -> None:
        """Refuse the smaller shifts that only many tracks can show."""

    def inputs(self) -> dict[str, Need]:
        return {self.tracks: Need(tuple(self.graph.inputs), self._cut_only)}

    def check(self, sample: Chunk) -> None:
        self.require_plausible(sample[self.tracks].columns)

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        tracks, meaning = chunk[self.tracks], self.meaning
        cleaned, passed = self._prepared(tracks.columns)
        results, unsupported = self._identify(cleaned, passed)
        chunk.count("tracks", len(tracks))
        for name in meaning.of_roles(("beta_tof", "e_over_p")):
            chunk.count(f"tracks with {name}", np.isfinite(cleaned[name]).sum())
        chunk.count("tracks selected", results["selected"].sum())
        barred = {
            "tracks without a score": np.isnan(results["score"]).sum(),
            "tracks outside the track cuts": (~passed).sum(),
            **unsupported,
        }
        for why in filter(barred.__getitem__, barred):
            chunk.count(why, barred[why])
        return {self.electrons: Collection(results, tracks.offsets)}

    def predict(self, tracks: Any, names: Mapping[str, str] | None = None) -> dict[str, Any]:
        """`score` and `selected` from named columns, flat or with a list per event.

        `names` maps the model's column names to the caller's.
        """
        wanted = self.graph.inputs
        if self._cut_only:
            offered = {*column_names(tracks), *(names or ())}
            wanted = [*wanted, *filter(offered.__contains__, self._cut_only)]
        rows = as_collection(tracks, wanted, names, harmless=DTYPES)
        cleaned, passed = self._prepared(rows.columns)
        if self.check_inputs:
            sample = self._judged(cleaned, passed)
            self.check_ranges(sample)
            self._check_in_time(sample)
        results, unsupported = self._identify(cleaned, passed)
        for why in unsupported:
            warnings.warn(why, stacklevel=2)
        return row_aligned(rows, results)

    def identify(self, columns: Columns) -> dict[str, np.ndarray]:
        """`predict` for flat arrays, with no checks."""
        return self._identify(*self._prepared(columns))[0]

    def require_plausible(self, columns: Columns) -> None:
        if self.check_inputs:
            sample = self._judged(*self._prepared(columns))
            self.check_ranges(sample)
            self.check_scales(sample)

    @cached_property
    def _cut_only(self) -> tuple[str, ...]:
        """Track cuts on other columns than the model's. Input without them was cut upstream."""
        return tuple(name for name in self.meaning.cuts if name not in self.graph.inputs)

    @cached_property
    def _watch(self) -> Watch:
        return Watch((200, _JUDGED_ALONE, _SAMPLE_TRACKS), pause=1_000_000)

    def _check_in_time(self, sample: Columns) -> None:
        """The scales of a large call at once, and of small ones as their tracks add up."""
        first = sample[self.graph.inputs[0]]
        if len(first) >= _JUDGED_ALONE:
            self.check_scales(sample)
        else:
            event = {self.tracks: Collection.borrowing(dict(sample))}
            self._watch.offer(event, first.tobytes(), self._check_gathered, len(first))

    def _check_gathered(self, sample: Chunk) -> None:
        self.check_scales(sample[self.tracks].columns)

    def _prepared(self, columns: Columns) -> tuple[Columns, np.ndarray]:
        """The inputs without their marks, and whether each track passes the track cuts."""
        meaning, names = self.meaning, self.graph.inputs
        if self._cut_only:
            names = [*names, *filter(columns.__contains__, self._cut_only)]
            meaning = meaning.within(names)
        cleaned = meaning.cleaned({name: np.asarray(columns[name], np.float32) for name in names})
        return cleaned, meaning.passing(cleaned)

    def _identify(
        self, cleaned: Columns, passed: np.ndarray
    ) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        """The results, and the numbers of tracks that the working point does not cover."""
        score, point = scores(self.graph, cleaned), self.working_point
        p = cleaned.get(self.meaning.momentum)
        p = np.ones(len(score)) if p is None else p
        threshold = point.threshold_at(p)
        selected, unsupported = (score >= threshold) & passed, {}
        if (beyond := np.isnan(threshold)).any():
            unsupported = point.count_unsupported(p[beyond & passed])
        for name in self.indispensable:
            if count := int(np.count_nonzero(lacking := np.isnan(cleaned[name]))):
                unsupported[
                    f"tracks not selected, as the model was not validated without {name}"
                ] = count
                selected &= ~lacking
        return {"score": score, "selected": selected}, unsupported

    def _judged(self, cleaned: Columns, passed: np.ndarray) -> Columns:
        """The first tracks that pass the cuts. If hardly any do, another unit may be the reason."""
        if len(passed) <= _SAMPLE_TRACKS and not self._cut_only and passed.all():
            return cleaned
        passed = passed[:_SAMPLE_TRACKS]
        is_thinned = np.count_nonzero(passed) > _FEWEST_PASSING * len(passed)
        rows = np.flatnonzero(passed) if is_thinned else slice(_SAMPLE_TRACKS)
        return {name: cleaned[name][rows] for name in self.graph.inputs}

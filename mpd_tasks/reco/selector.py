"""What the tasks that pick out electrons share."""

import warnings
from abc import abstractmethod
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import WorkingPoint
from mpd_tasks.track_fields import DTYPES
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.watch import Watch
from recochain.io.containers import column_names
from recochain.models.card import FEWEST_TO_JUDGE, refusal
from recochain.models.columns import as_collection, as_names, row_aligned
from recochain.models.model import Graph
from recochain.parameters import parameter
from recochain.schema import Need, Schema, Schemas
from recochain.task import Task, reads, writes

_SAMPLE_TRACKS = 20_000
_JUDGED_ALONE = 2000
_FEWEST_PASSING = 0.05
_FEWEST_SIGNED = 10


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
    # Any call in a loop may be the first of other data, so each gets the quick check.
    _is_embedded: bool = False

    @property
    @abstractmethod
    def graph(self) -> Graph: ...

    @property
    @abstractmethod
    def meaning(self) -> TrackColumns: ...

    @property
    @abstractmethod
    def working_point(self) -> WorkingPoint: ...

    @cached_property
    def momentum(self) -> str | None:
        """The column that the working point depends on."""
        return self.meaning.momentum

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

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._is_embedded = "in_memory" in inputs[self.tracks].tags
        return self.outputs()

    def check(self, sample: Chunk) -> None:
        self.require_plausible(sample[self.tracks].columns)

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        tracks, meaning = chunk[self.tracks], self.meaning
        cleaned, passed = self._prepared(tracks.columns)
        if self._is_embedded and self.check_inputs:
            self.check_ranges(self._judged(cleaned, passed))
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
        wanted, names = self.graph.inputs, as_names(names)
        if self._cut_only:
            offered = {*column_names(tracks), *names}
            wanted = [*wanted, *filter(offered.__contains__, self._cut_only)]
        rows = as_collection(tracks, wanted, names, self._harmless)
        cleaned, passed = self._prepared(rows.columns)
        if self.check_inputs:
            self._check_in_time(cleaned, passed)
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
        return Watch((FEWEST_TO_JUDGE, 200, _JUDGED_ALONE, _SAMPLE_TRACKS), pause=1_000_000)

    @cached_property
    def _harmless(self) -> Container[str]:
        """One mapping of names may serve all the models that take the usual fields."""
        return DTYPES if DTYPES.keys() >= set(self.graph.inputs) else ()

    def _check_in_time(self, cleaned: Columns, passed: np.ndarray) -> None:
        """A large call is judged in full at once, and small ones as their tracks add up."""
        sample = self._judged(cleaned, passed)
        self.check_ranges(sample)
        if len(passed) >= _JUDGED_ALONE:
            self.check_scales(sample)
        elif not self._watch.rests_during(len(passed)):
            inputs = self.graph.inputs
            event = {self.tracks: Collection.borrowing({name: cleaned[name] for name in inputs})}
            self._watch.offer(
                event, cleaned[inputs[0]].tobytes(), self._check_gathered, len(passed)
            )

    def _check_gathered(self, sample: Chunk) -> None:
        """Calls may overlap, and a repeated track would pass for a peak or a mark."""
        tracks = sample[self.tracks]
        table = np.column_stack(list(tracks.columns.values()))
        first = np.unique(table.view(f"V{table[0].nbytes}"), return_index=True)[1]
        self.require_plausible({name: v[np.sort(first)] for name, v in tracks.columns.items()})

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
        p = cleaned[self.momentum] if self.momentum else np.ones(len(score))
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
        if self.momentum:
            _require_unsigned(self.momentum, cleaned[self.momentum][:_SAMPLE_TRACKS])
        if len(passed) <= _SAMPLE_TRACKS and not self._cut_only and passed.all():
            return cleaned
        passed = passed[:_SAMPLE_TRACKS]
        is_thinned = np.count_nonzero(passed) > _FEWEST_PASSING * len(passed)
        rows = np.flatnonzero(passed) if is_thinned else slice(_SAMPLE_TRACKS)
        return {name: cleaned[name][rows] for name in self.graph.inputs}


def _require_unsigned(name: str, p: np.ndarray) -> None:
    if np.count_nonzero(p < 0) > 0.1 * len(p) and len(np.unique(p[p < 0])) >= _FEWEST_SIGNED:
        raise refusal(f"{name} is negative for many tracks", "give its size, without the charge")

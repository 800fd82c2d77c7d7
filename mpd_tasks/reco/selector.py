"""What the tasks that pick out electrons share."""

import warnings
from abc import abstractmethod
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mpd_tasks.reco.selection import Block, Selection
from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import WorkingPoint
from mpd_tasks.track_fields import DTYPES
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.watch import Watch
from recochain.errors import refusal
from recochain.io.columns import as_collection, as_names, row_aligned
from recochain.io.containers import column_names
from recochain.models.card import FEWEST_TO_JUDGE
from recochain.models.model import Graph
from recochain.parameters import parameter
from recochain.schema import Need, Schema, Schemas
from recochain.task import Task, reads, writes

_SAMPLE_TRACKS = 20_000
_JUDGED_ALONE = 2000
_BLOCK_TRACKS = 4096
_FEWEST_PASSING = 0.05
_FEWEST_SIGNED = 10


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

    @property
    def momentum(self) -> str | None:
        """The column that the working point depends on."""
        return self.meaning.momentum

    @property
    def indispensable(self) -> Sequence[str]:
        """Inputs without which the working point does not hold. None has a track cut."""
        return ()

    def looks_usual(self, block: Block) -> bool:
        """A quick way to know that `check_ranges` would pass."""
        return False

    @abstractmethod
    def check_ranges(self, sample: Columns) -> None:
        """Refuse tracks in another unit."""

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
        tracks = chunk[self.tracks]
        selection = self._selection(tracks.columns)
        block = selection.block(tracks.columns)
        if self.check_inputs and self._is_embedded:
            self._check_units(block)
        results, unsupported = selection.select(block)
        chunk.count("tracks", len(tracks))
        for name in self.meaning.of_roles(("beta_tof", "e_over_p")):
            chunk.count(f"tracks with {name}", np.isfinite(block.columns[name]).sum())
        chunk.count("tracks selected", results["selected"].sum())
        barred = {
            "tracks without a score": np.isnan(results["score"]).sum(),
            "tracks outside the track cuts": (~block.passed).sum(),
            **unsupported,
        }
        for why in filter(barred.__getitem__, barred):
            chunk.count(why, barred[why])
        return {self.electrons: Collection(results, tracks.offsets)}

    def predict(self, tracks: Any, names: Mapping[str, str] | None = None) -> dict[str, Any]:
        """`score` and `selected` from named columns, flat or with a list per event.

        `names` maps the model's column names to the caller's.
        """
        names = as_names(names)
        selection = self._selection({*column_names(tracks), *names} if self._cut_only else ())
        rows = as_collection(tracks, selection.names, names, self._harmless)
        if len(rows) < _JUDGED_ALONE:
            block = selection.block(rows.columns)
            if self.check_inputs:
                self._check_units(block)
                self._gather(block.columns)
            results, unsupported = selection.select(block)
        else:
            self.require_plausible(rows.columns)
            results, unsupported = self._identify(rows.columns)
        for why in unsupported:
            warnings.warn(why, stacklevel=2)
        return row_aligned(rows, results)

    def identify(self, columns: Columns) -> dict[str, np.ndarray]:
        """`predict` for flat arrays, with no checks."""
        return self._identify(columns)[0]

    def require_plausible(self, columns: Columns) -> None:
        if self.check_inputs:
            selection = self._selection(columns)
            block = selection.block({n: columns[n][:_SAMPLE_TRACKS] for n in selection.names})
            self._check_units(block)
            self.check_scales(_judged(block).columns)

    @cached_property
    def _cut_only(self) -> tuple[str, ...]:
        """Track cuts on other columns than the model's. Input without them was cut upstream."""
        return tuple(name for name in self.meaning.cuts if name not in self.graph.inputs)

    @cached_property
    def _harmless(self) -> Container[str]:
        """One mapping of names may serve all the models that take the usual fields."""
        return DTYPES if DTYPES.keys() >= set(self.graph.inputs) else ()

    @cached_property
    def _selections(self) -> dict[tuple[str, ...], Selection]:
        return {}

    @cached_property
    def _watch(self) -> Watch:
        return Watch((FEWEST_TO_JUDGE, 200, _JUDGED_ALONE, _SAMPLE_TRACKS), pause=1_000_000)

    def _selection(self, offered: Container[str]) -> Selection:
        key = tuple(filter(offered.__contains__, self._cut_only))
        if key not in self._selections:
            how = self.working_point, self.momentum, self.indispensable, key
            self._selections[key] = Selection(self.graph, self.meaning, *how)
        return self._selections[key]

    def _identify(self, columns: Columns) -> tuple[dict[str, np.ndarray], dict[str, int]]:
        """In blocks that stay in the processor's cache."""
        selection, size = self._selection(columns), _BLOCK_TRACKS
        parts, unsupported = [], Counter[str]()
        for start in range(0, max(len(columns[selection.names[0]]), 1), size):
            block = selection.block({n: columns[n][start : start + size] for n in selection.names})
            results, counts = selection.select(block)
            parts.append(results)
            unsupported.update(counts)
        return {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}, unsupported

    def _check_units(self, block: Block) -> None:
        judged = _judged(block)
        is_usual = self.looks_usual(judged)
        if self.momentum and not (is_usual and judged is block):
            _require_unsigned(self.momentum, block.columns[self.momentum])
        if not is_usual:
            self.check_ranges(judged.columns)

    def _gather(self, columns: Columns) -> None:
        """Small calls are judged in full as their tracks add up."""
        inputs = self.graph.inputs
        if not self._watch.rests_during(count := len(columns[inputs[0]])):
            event = {self.tracks: Collection.borrowing({name: columns[name] for name in inputs})}
            self._watch.offer(event, columns[inputs[0]].tobytes(), self._check_gathered, count)

    def _check_gathered(self, sample: Chunk) -> None:
        """Calls may overlap, and a repeated track would pass for a peak or a mark."""
        tracks = sample[self.tracks]
        table = np.column_stack(list(tracks.columns.values()))
        first = np.unique(table.view(f"V{table[0].nbytes}"), return_index=True)[1]
        self.require_plausible({name: v[np.sort(first)] for name, v in tracks.columns.items()})


def _judged(block: Block) -> Block:
    """The tracks that pass the cuts. If hardly any do, another unit may be the reason."""
    table, columns, passed = block
    if not _FEWEST_PASSING * len(passed) < np.count_nonzero(passed) < len(passed):
        return block
    table = table.compress(passed, axis=1)
    return Block(table, dict(zip(columns, table, strict=True)), passed[passed])


def _require_unsigned(name: str, p: np.ndarray) -> None:
    if np.count_nonzero(p < 0) > 0.1 * len(p) and len(np.unique(p[p < 0])) >= _FEWEST_SIGNED:
        raise refusal(f"{name} is negative for many tracks", "give its size, without the charge")

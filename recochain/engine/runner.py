"""Runs the tasks on one chunk. Every way of running a chain goes through here."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Number
from typing import Any

import awkward as ak
import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.plan import Plan, Step
from recochain.engine.summary import Summary, TaskReport
from recochain.errors import RecochainError, TaskError, one_line
from recochain.event import events_of, gather
from recochain.schema import EVENT, Schema
from recochain.task import Accumulator, BaseTask, EventTask, Filter, Task


class Runner:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._run: int | None = None

    def new_summary(self) -> Summary:
        return Summary({step.label: TaskReport(step.task.kind) for step in self.plan.steps})

    def process(self, chunk: Chunk, where: object, summary: Summary) -> Chunk:
        """Return what is to be written of a chunk, and add to the summary."""
        kept = []
        for piece in self._pieces(chunk):
            self._start(piece.run, where)
            for step in self.plan.steps:
                with _addressed(step, where):
                    piece = self._exec(step, piece, summary)
                if not len(piece):
                    break
            else:
                kept.append(piece.only(self.plan.written))
        result = Chunk.concatenate(kept) if kept else Chunk.empty(self.plan.written)
        summary.events_read += len(chunk)
        summary.events_kept += len(result)
        return result

    def check(self, sample: Chunk, where: object) -> None:
        """Let each task judge a sample of its inputs."""
        pieces = self._pieces(sample)
        for step in self.plan.steps:
            if not pieces:
                return
            with _addressed(step, where):
                step.task.check(Chunk.concatenate([piece.only(step.inputs) for piece in pieces]))
                if step is self.plan.steps[-1]:
                    return
                for index, piece in enumerate(pieces):
                    step.task.init(piece.run)
                    pieces[index] = self._exec(step, piece, self.new_summary())
                step.task.finish()
            pieces = [piece for piece in pieces if len(piece)]

    def finish(self) -> None:
        if self._run is not None:
            self._run = None
            for step in self.plan.steps:
                with _addressed(step, "finish"):
                    step.task.finish()

    def merge(self, total: Summary, part: Summary) -> None:
        """Add a later part of the run to the total."""
        total.add(part)
        for step in self.plan.steps:
            if isinstance(step.task, Accumulator) and step.label in part.results:
                with _addressed(step, "merge"):
                    _accumulate(step.task, step.label, total, part.results[step.label])

    def _pieces(self, chunk: Chunk) -> list[Chunk]:
        tasks = [step.task for step in self.plan.steps]
        if len(chunk) and all(t.ignores_runs and type(t).init is BaseTask.init for t in tasks):
            return [chunk]
        return list(chunk.by_run())

    def _start(self, run: int, where: object) -> None:
        if run != self._run:
            for step in self.plan.steps:
                with _addressed(step, where):
                    step.task.init(run)
            self._run = run

    def _exec(self, step: Step, chunk: Chunk, summary: Summary) -> Chunk:
        started = time.perf_counter()
        task, view = step.task, chunk.only(step.inputs, (self.plan.seed, step.label))
        if isinstance(task, Filter):
            chunk = _filtered(chunk, np.asarray(task.exec(view)))
        elif isinstance(task, Accumulator):
            _accumulate(task, step.label, summary, _chunk_result(task, view))
        elif isinstance(task, Task | EventTask):
            results = task.exec(view) if isinstance(task, Task) else _each_event(task, step, view)
            results = _as_declared(results, step)
            made = {n: _conforming(n, results[n], s, len(view)) for n, s in step.outputs.items()}
            chunk = Chunk({**chunk.collections, **made})
        seconds = time.perf_counter() - started
        report = TaskReport(task.kind, seconds, len(view), len(chunk), view.counters)
        summary.tasks[step.label].add(report)
        return chunk


@contextmanager
def _addressed(step: Step, where: object) -> Iterator[None]:
    try:
        yield
    except RecochainError as error:
        raise error.at(f"{step.label} ({where}): ") from error
    except (Exception, SystemExit) as error:
        detail = "".join(
            f", {note}" for note in getattr(error, "__notes__", []) if "\n" not in note
        )
        raise TaskError(f"{step.label} failed ({where}{detail}): {one_line(error)}") from error


def _chunk_result(task: Accumulator, chunk: Chunk) -> Any:
    before = dict(vars(task))
    result = task.exec(chunk)
    parts = [result, *result.values()] if isinstance(result, Mapping) else [result]
    for name, kept in vars(task).items():
        is_running = not isinstance(kept, Number | str | None) or kept is not before.get(name)
        if name.startswith("_") and is_running and any(part is kept for part in parts):
            raise TypeError(
                f"exec returns self.{name}, which would be counted again with each chunk; "
                "return a new result for this chunk alone"
            )
    return result


def _accumulate(task: Accumulator, label: str, summary: Summary, result: Any) -> None:
    results = summary.results
    results[label] = task.merge(results[label], result) if label in results else result


def _filtered(chunk: Chunk, passed: np.ndarray) -> Chunk:
    if passed.dtype != bool or passed.shape != (len(chunk),):
        raise TypeError(
            f"a Filter returns one boolean for each of the {len(chunk)} events, "
            f"not {passed.dtype} of shape {passed.shape}"
        )
    return chunk if passed.all() else chunk.take(passed)


def _each_event(task: EventTask, step: Step, chunk: Chunk) -> dict[str, Collection]:
    results: list[Mapping[str, Any]] = []
    try:
        for event in events_of(chunk):
            results.append(_as_declared(task.exec(event), step))
    except Exception as error:
        error.add_note(f"at Event.entry {chunk[EVENT]['entry'][len(results)]}")
        raise
    return {
        name: gather(name, [result[name] for result in results], schema)
        for name, schema in step.outputs.items()
    }


def _as_declared(results: Any, step: Step) -> Mapping[str, Any]:
    results = {} if results is None else results
    if not isinstance(results, Mapping) or results.keys() != step.outputs.keys():
        found = list(results) if isinstance(results, Mapping) else type(results).__name__
        raise TypeError(f"exec must return a dict of {list(step.outputs)}, not {found}")
    return results


def _conforming(name: str, result: Any, schema: Schema, n_events: int) -> Collection:
    """A task's output as a collection, once it is shown to be what the task promised."""
    if not isinstance(result, Collection):
        if isinstance(result, Mapping) and any(hasattr(v, "layout") for v in result.values()):
            result = ak.zip(result, depth_limit=1)
        is_columns = isinstance(result, Mapping)
        result = Collection(result) if is_columns else Collection.from_awkward(result)
    found = {field: np.dtype((v.dtype, v.shape[1:])) for field, v in result.columns.items()}
    if found != schema.fields:
        raise TypeError(f"{name} is declared as {_types(schema.fields)} but is {_types(found)}")
    if result.per_event != schema.per_event:
        declared = "one row" if schema.per_event else "a list of rows (give offsets)"
        raise TypeError(f"{name} is declared with {declared} for each event")
    if result.n_events != n_events:
        raise ValueError(f"{name} covers {result.n_events} events, but the chunk has {n_events}")
    lengths = {len(values) for values in result.columns.values()}
    if result.offsets[0] != 0 or lengths != {len(result)} or (result.counts < 0).any():
        raise ValueError(f"the offsets of {name} do not rise from 0 to the length of its columns")
    return result


def _types(fields: Mapping[str, np.dtype]) -> str:
    return "(" + ", ".join(f"{name}: {kind}" for name, kind in fields.items()) + ")"

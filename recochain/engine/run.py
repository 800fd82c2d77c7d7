"""One run of a plan over a source, from the checks to the published output."""

import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from recochain.chunk import Chunk
from recochain.engine.division import by_block, by_part, cover, no_longer_than, part_size
from recochain.engine.executor import Executor, InProcess
from recochain.engine.options import ProductionOptions
from recochain.engine.plan import Plan
from recochain.engine.pool import Pool
from recochain.engine.provenance import describe_outcome, describe_plan, jsonable
from recochain.engine.selection import Selection
from recochain.engine.worker import EventJob, Worker
from recochain.extras import require_extra
from recochain.io.output.dataset import DatasetSink, Division
from recochain.io.output.sinks import FileSink
from recochain.io.results.packing import pack
from recochain.progress import progress_bar
from recochain.source import Source, Span
from recochain.task import Accumulator


class Run:
    """Making one checks every input, so that bad input is refused before any work is done."""

    def __init__(self, plan: Plan, source: Source, options: ProductionOptions) -> None:
        self._started = time.perf_counter()
        self.plan, self._options = plan, options
        self._worker = Worker(plan, source, options.skip_corrupt)
        self._executor = _executor(options)
        self._selection = Selection(self._worker, self._executor, options)
        self.summary = self._worker.runner.new_summary()
        self.summary.skipped, self.summary.notes = plan.skipped, self._selection.notes()
        self.summary.corrupt += self._selection.corrupt

    def provenance(self) -> dict[str, Any]:
        return jsonable(describe_plan(self.plan) | self._selection.describe())

    def chunks(self, wanted: bool = True) -> Generator[Chunk, None, None]:
        """The kept events, in input order. When they are not `wanted`, none travels."""
        groups = by_block(self._selection.spans(self._options.chunk))
        return self._do((EventJob(spans, hands_back=wanted) for spans in groups), False)

    def into(self, sink: FileSink | DatasetSink) -> None:
        if isinstance(sink, FileSink):
            self._into_file(sink)
        else:
            self._into_dataset(sink)
        self.summary.output = str(sink.path)
        self.summary.seconds = time.perf_counter() - self._started

    def _into_file(self, sink: FileSink) -> None:
        with (
            sink.open(self.plan.written, self.provenance()) as writer,
            closing(self.chunks()) as chunks,
        ):
            for number, chunk in enumerate(chunks):
                if not number:  # a result that cannot be stored shows now, not hours later
                    pack(self.summary.results)
                writer.write(chunk)
            writer.conclude(self._outcome(), self.summary.results)
        self.summary.write_seconds += writer.seconds

    def _into_dataset(self, sink: DatasetSink) -> None:
        size = self._options.part_events or part_size(
            self._selection.n_events, self._worker.source.part_events, self._executor.size() or 1
        )
        asked = Division(self._options.chunk, size, self._options.part_events is not None)
        record, indices = self.provenance(), [each.input for each in self._selection.inputs]
        inputs = dict(zip(indices, record["inputs"], strict=True))
        with sink.open(self.plan.written, record, asked) as division:
            every = self._selection.spans(division.chunk)
            if division.is_strict:
                every = no_longer_than(every, int(division.part_events))
            groups = by_part(every, division.part_events)
            jobs = (EventJob(spans, sink.new_part(_origin(spans, inputs))) for spans in groups)
            is_counted = all(each.n_events is not None for each in self._selection.inputs)
            for _ in self._do(jobs, is_counted):
                pass
            sink.conclude(self._outcome(), self.summary.results)

    def _outcome(self) -> dict[str, Any]:
        return describe_outcome(self.summary) | {"entries": self._selection.entries()}

    def _do(self, jobs: Iterable[EventJob], are_light: bool) -> Generator[Chunk, None, None]:
        with (
            progress_bar("events", self._selection.n_events, self._options.progress) as advance,
            closing(self._executor.map(self._worker, jobs, are_light)) as results,
        ):
            for chunks, part in results:
                self._worker.runner.merge(self.summary, part)
                advance(part.events_read)
                yield from chunks
        for step in self.plan.steps:
            if isinstance(step.task, Accumulator):
                self.summary.results.setdefault(step.label, None)
        self.summary.seconds = time.perf_counter() - self._started


def _origin(spans: Sequence[Span], inputs: dict[int, Any]) -> dict[str, Any]:
    entries: dict[int, list[int]] = {}
    for span in spans:
        cover(entries, span)
    return {"inputs": [inputs[index] for index in entries], "entries": list(entries.values())}


def _executor(options: ProductionOptions) -> Executor:
    if options.executor is not None:
        require_extra("dask", "a Dask cluster")
        from recochain.engine.cluster import Cluster

        return Cluster(options.executor)
    return Pool(options.workers) if options.workers > 1 else InProcess()

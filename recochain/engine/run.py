"""One run of a plan over a source, from the checks to the published output."""

import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

from recochain.chunk import Chunk
from recochain.engine import pool
from recochain.engine.jobs import (
    EventRange,
    Job,
    Worker,
    by_block,
    by_part,
    checked_range,
    clipped,
    part_size,
)
from recochain.engine.plan import Plan
from recochain.engine.provenance import describe_outcome, describe_run
from recochain.engine.runner import Runner
from recochain.errors import ConfigurationError
from recochain.io.dataset import DatasetSink, Division
from recochain.io.sinks import FileSink
from recochain.parameters import Parameters, parameter
from recochain.progress import progress_bar
from recochain.source import Source, Span
from recochain.task import Accumulator


class RunOptions(Parameters):
    workers: int = parameter(1, "number of processes", ge=1)
    chunk: int | None = parameter(None, "events in a chunk; by default a few MB of them", ge=1)
    events: EventRange | None = parameter(None, "half-open range over all the inputs")
    progress: bool | None = parameter(None, "show a progress bar; by default on a terminal")

    def for_run(self) -> dict[str, Any]:
        """Of a subclass's options, those that `Chain.run` takes."""
        return {name: getattr(self, name) for name in RunOptions.model_fields}


class Run:
    """Making one checks every input, so that bad input is refused before any work is done."""

    def __init__(self, plan: Plan, source: Source, options: RunOptions) -> None:
        self._started = time.perf_counter()
        self.plan, self.source, self.options = plan, source, options
        checker = Runner(plan.for_checks())
        for sample in source.survey(plan.read):
            if checker.plan.steps and len(sample):
                checker.check(source.read(sample, plan.read), sample.name)
        self.range = start, stop = checked_range(options.events, source.n_events())
        self.total = None if stop is None else stop - start
        self._worker = Worker(plan, source)
        self.summary = self._worker.runner.new_summary()
        self.summary.skipped, self.summary.notes = plan.skipped, source.notes()

    def chunks(self) -> Generator[Chunk, None, None]:
        """The kept events, in input order."""
        return self._do(Job(spans) for spans in by_block(self._spans(self.options.chunk)))

    def into(self, sink: FileSink | DatasetSink) -> None:
        record = describe_run(self.plan, self.source, self.range)
        if isinstance(sink, FileSink):
            with sink.open(self.plan.written, record) as writer, closing(self.chunks()) as chunks:
                for chunk in chunks:
                    writer.write(chunk)
                writer.conclude(describe_outcome(self.summary), self.summary.results)
            self.summary.write_seconds += writer.seconds
        else:
            self._into_dataset(sink, record)
        self.summary.output = str(sink.path)
        self.summary.seconds = time.perf_counter() - self._started

    def _into_dataset(self, sink: DatasetSink, record: dict[str, Any]) -> None:
        if sink.resume and any(isinstance(step.task, Accumulator) for step in self.plan.steps):
            raise ConfigurationError("a chain with an Accumulator cannot resume; use --overwrite")
        size = part_size(self.total, self.source.part_events, self.options.workers)
        with sink.open(self.plan.written, record, Division(self.options.chunk, size)) as division:
            groups = by_part(self._spans(division.chunk), division.part_events)
            for _ in self._do(Job(spans, sink.new_part(spans)) for spans in groups):
                pass
            sink.conclude(describe_outcome(self.summary), self.summary.results)

    def _spans(self, chunk_events: int | None) -> Iterator[Span]:
        return clipped(self.source.spans(chunk_events), *self.range)

    def _do(self, jobs: Iterable[Job]) -> Generator[Chunk, None, None]:
        with (
            progress_bar("events", self.total, self.options.progress) as advance,
            closing(pool.results(self._worker, jobs, self.options.workers)) as results,
        ):
            for chunks, part in results:
                self._worker.runner.merge(self.summary, part)
                advance(part.events_read)
                yield from (chunk for chunk in chunks if len(chunk))
        for step in self.plan.steps:
            if isinstance(step.task, Accumulator):
                self.summary.results.setdefault(step.label, None)
        self.summary.seconds = time.perf_counter() - self._started

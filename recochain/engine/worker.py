"""What a process does for a run, whether it is the user's own, a forked one or Dask's."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeVar

from recochain.chunk import Chunk
from recochain.engine.allocator import keep_freed_memory
from recochain.engine.plan import Plan
from recochain.engine.provenance import describe_outcome, restore_outcome
from recochain.engine.runner import Runner
from recochain.engine.summary import Loss, Summary
from recochain.errors import CorruptInput, RecochainError, TaskError, one_line
from recochain.io.output.dataset import Part
from recochain.source import Source, Span, Surveyed

Result = TypeVar("Result", covariant=True)


class Worker:
    def __init__(self, plan: Plan, source: Source, skip_corrupt: bool) -> None:
        self.plan, self.source, self.skip_corrupt = plan, source, skip_corrupt
        self.runner = Runner(plan)
        keep_freed_memory()

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self.plan, self.source, self.skip_corrupt)

    @cached_property
    def checker(self) -> Runner:
        return Runner(self.plan.for_checks())

    def read(self, span: Span) -> Chunk:
        try:
            return self.source.read(span, self.plan.read)
        except RecochainError as error:
            if span.name in str(error) and not isinstance(error, TaskError):
                raise
            raise error.at(f"{span}: ") from error
        except Exception as error:
            raise TaskError(f"reading failed ({span}): {one_line(error)}") from error

    def process(self, span: Span, summary: Summary) -> Iterator[Chunk]:
        """What is to be written of a span: one chunk, unless damage cuts it into pieces."""
        waiting = [span]
        while waiting:
            span, started = waiting.pop(), time.perf_counter()
            try:
                chunk = self.read(span)
            except CorruptInput as error:
                if not self.skip_corrupt:
                    raise
                start, stop = error.entries or (span.start, span.stop)
                if stop <= span.start or start >= span.stop:  # a reader needed other entries
                    start, stop = span.start, span.stop
                start, stop = max(start, span.start), min(stop, span.stop)
                cause = str(error).removeprefix(f"{span}: ")
                summary.lose(Loss(span.name, (start, stop), cause))
                waiting += filter(len, (replace(span, start=stop), replace(span, stop=start)))
                continue
            summary.read_seconds += time.perf_counter() - started
            yield self.runner.process(chunk, span, summary)


class Job(Protocol[Result]):
    """Its `str` says where in the input it works."""

    def do(self, worker: Worker) -> Result: ...


@dataclass(frozen=True)
class SurveyJob:
    """Opens one input, and lets the tasks judge its first events."""

    input: int
    name: str
    count: bool

    def do(self, worker: Worker) -> Surveyed | Loss:
        try:
            surveyed = worker.source.survey(self.input, worker.plan.read, self.count)
            if worker.checker.plan.steps and surveyed.sample_events:
                sample = worker.read(Span(self.input, self.name, 0, surveyed.sample_events))
                worker.checker.check(sample, self.name)
        except CorruptInput as error:
            if not worker.skip_corrupt:
                raise
            return Loss(self.name, None, str(error))
        return surveyed

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class EventJob:
    """Runs the chain on some spans. It hands back their events, or writes them to its part."""

    spans: tuple[Span, ...]
    part: Part | None = None
    hands_back: bool = False

    def do(self, worker: Worker) -> tuple[list[Chunk], Summary]:
        summary = worker.runner.new_summary()
        chunks = (chunk for span in self.spans for chunk in worker.process(span, summary))
        if self.part is None:
            return [chunk for chunk in chunks if self.hands_back and len(chunk)], summary
        if done := self.part.from_earlier_attempt():
            record, summary.results = done
            restore_outcome(summary, record)
            summary.events_resumed = summary.events_read
            return [], summary
        with self.part.open() as writer:
            for chunk in chunks:
                writer.write(chunk)
            writer.conclude(describe_outcome(summary), summary.results, is_part=True)
        summary.write_seconds += writer.seconds
        return [], summary

    def __str__(self) -> str:
        first, last = self.spans[0], self.spans[-1]
        if first.input == last.input:
            return str(replace(first, stop=last.stop))
        return f"{first.name}, entry {first.start}, to {last.name}, entry {last.stop}"

"""Divides a source's events into jobs, and does one job."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from recochain.chunk import Chunk
from recochain.engine.plan import Plan
from recochain.engine.provenance import describe_outcome, restore_outcome
from recochain.engine.runner import Runner
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError
from recochain.io.dataset import Part
from recochain.source import Source, Span

# A job's results wait in memory unless it writes a part, so this bounds memory.
_SPANS_PER_JOB = 4

EventRange = tuple[int | None, int | None]


@dataclass(frozen=True)
class Job:
    spans: tuple[Span, ...]
    part: Part | None = None


class Worker:
    """One process's share of a run."""

    def __init__(self, plan: Plan, source: Source) -> None:
        self.runner = Runner(plan)
        self.source = source

    def do(self, job: Job) -> tuple[list[Chunk], Summary]:
        """Return the job's events, or none when it has written them to its part."""
        summary = self.runner.new_summary()
        chunks = (self._process(span, summary) for span in job.spans)
        if job.part is None:
            return list(chunks), summary
        if job.part.path.exists():  # from an earlier attempt
            restore_outcome(summary, job.part.stored_record())
            return [], summary
        with job.part.open() as writer:
            for chunk in chunks:
                writer.write(chunk)
            writer.conclude(describe_outcome(summary), {})
        summary.write_seconds += writer.seconds
        return [], summary

    def _process(self, span: Span, summary: Summary) -> Chunk:
        started = time.perf_counter()
        chunk = self.source.read(span, self.runner.plan.read)
        summary.read_seconds += time.perf_counter() - started
        return self.runner.process(chunk, span, summary)


def checked_range(events: EventRange | None, total: int | None) -> tuple[int, int | None]:
    """A half-open range of events, ended at the last event as a slice would be."""
    start, stop = events or (None, None)
    start = start or 0
    if start < 0 or (stop is not None and stop < start):
        raise ConfigurationError(f"the event range {start}:{stop} must rise from 0 or more")
    if total is None:
        return start, stop
    if start and start >= total:
        raise ConfigurationError(f"the event range starts at {start}, but there are {total} events")
    return start, total if stop is None else min(stop, total)


def clipped(spans: Iterable[Span], start: int, stop: int | None) -> Iterator[Span]:
    position = 0
    for span in spans:
        first = max(start - position, 0)
        last = len(span) if stop is None else min(stop - position, len(span))
        position += len(span)
        if last > first:
            yield replace(span, start=span.start + first, stop=span.start + last)
        # Before the next span is asked for: a file may be damaged past the range.
        if stop is not None and position >= stop:
            return


def by_block(spans: Iterable[Span]) -> Iterator[tuple[Span, ...]]:
    """Group spans so that two workers seldom decompress the same block."""
    group: list[Span] = []
    for span in spans:
        group.append(span)
        if span.ends_block or len(group) == _SPANS_PER_JOB:
            yield tuple(group)
            group = []
    if group:
        yield tuple(group)


def part_size(total: int | None, largest: int, workers: int) -> float:
    """Events in a part, such that each worker gets equally many equal parts."""
    return total / (workers * -(-total // (workers * largest))) if total else largest


def by_part(spans: Iterable[Span], size: float) -> Iterator[tuple[Span, ...]]:
    group: list[Span] = []
    events, parts = 0, 1
    for span in spans:
        group.append(span)
        events += len(span)
        if events >= size * parts:
            yield tuple(group)
            group, parts = [], int(events // size) + 1
    if group:
        yield tuple(group)

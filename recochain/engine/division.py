"""Divides events into ranges, jobs and parts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from recochain.engine.options import EventRange
from recochain.errors import ConfigurationError
from recochain.source import Span

# A job's events wait in memory unless it writes a part, so this bounds memory.
_SPANS_PER_JOB = 4
# So that a short run, too, loses little when it is killed, and a slow worker holds up no other.
_FEWEST_PARTS_EACH = 4


def checked_range(events: EventRange | None, total: int | None) -> tuple[int, int | None]:
    """A half-open range of events, ended at the last event as a slice would be."""
    start, stop = events or (None, None)
    start = start or 0
    if start < 0 or (stop is not None and stop < start):
        raise ConfigurationError(f"the event range {start}:{stop} must rise from 0 or more")
    if total is None:
        return start, stop
    if start and start >= total:
        raise ConfigurationError(f"there are {total} events, so none is at {start}; start lower")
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


def cover(entries: dict[int, list[int]], span: Span) -> None:
    """Extend the range that rising spans have covered of each input."""
    entries.setdefault(span.input, [span.start, 0])[1] = span.stop


def no_longer_than(spans: Iterable[Span], size: int) -> Iterator[Span]:
    for span in spans:
        for start in range(span.start, span.stop, size):
            yield replace(span, start=start, stop=min(start + size, span.stop))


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
    if not total:
        return largest
    return max(total / workers / max(-(-total // (workers * largest)), _FEWEST_PARTS_EACH), 1)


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

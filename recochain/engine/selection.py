"""Which events a run takes: its inputs, surveyed, and its range or shard of them."""

import hashlib
import math
import os
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from typing import Any

from recochain.engine.division import checked_range, clipped, cover
from recochain.engine.executor import Executor
from recochain.engine.options import ProductionOptions
from recochain.engine.summary import Loss
from recochain.engine.worker import SurveyJob, Worker
from recochain.source import Span, Surveyed


class Selection:
    """A shard is a stretch of the list of inputs, so that it opens no other shard's files. Only
    with an event range does it open them all, and take a stretch of the events."""

    def __init__(self, worker: Worker, executor: Executor, options: ProductionOptions) -> None:
        self._source, self._shard = worker.source, options.shard
        self._asked = checked_range(options.events, None)
        index, count = options.shard or (0, 1)
        share = Fraction(index, count), Fraction(index + 1, count)
        n_inputs, has_range = len(self._source.names()), self._asked != (0, None)
        low, high = (0, n_inputs) if has_range else (share[0] * n_inputs, share[1] * n_inputs)
        found = _survey(range(math.floor(low), math.ceil(high)), worker, executor, options)
        self.inputs = [each for each in found if isinstance(each, Surveyed)]
        self.corrupt = [each for each in found if isinstance(each, Loss)]
        sizes = [each.n_events for each in self.inputs]
        total = None if None in sizes else sum(size or 0 for size in sizes)
        self.start, self.stop = checked_range(self._asked, total)
        if options.shard and has_range:
            assert self.stop is not None
            first, size = self.start, self.stop - self.start
            self.start, self.stop = (first + math.floor(edge * size) for edge in share)
        elif options.shard:
            self.start, self.stop = self._events_before(low), self._events_before(high)
        self.n_events = None if self.stop is None else self.stop - self.start
        self._covered: dict[int, list[int]] = {}

    def spans(self, chunk_events: int | None) -> Iterator[Span]:
        every = (span for each in self.inputs for span in self._source.spans(each, chunk_events))
        for span in clipped(every, self.start, self.stop):
            cover(self._covered, span)
            yield span

    def entries(self) -> list[list[int]]:
        """For each input, the range that `spans` has covered."""
        return [self._covered.get(each.input, [0, 0]) for each in self.inputs]

    def describe(self) -> dict[str, Any]:
        record = {"event_range": self._asked, **self._source.provenance()}
        if self._shard:
            record["shard"] = dict(zip(("index", "of"), self._shard, strict=True))
            record["all_inputs"] = self._describe_list()
        return record | {"inputs": [each.record for each in self.inputs]}

    def notes(self) -> list[str]:
        records = [each.record for each in self.inputs if "uuid" in each.record]
        repeats = len(records) - len({(each["uuid"], each["tree"]) for each in records})
        return [f"{repeats} input files repeat another, and so do their events"] if repeats else []

    def _events_before(self, place: Fraction | int) -> int:
        """`place` counts inputs, so 2.5 is the middle of the third."""
        return sum(
            math.floor(min(max(place - each.input, 0), 1) * (each.n_events or 0))
            for each in self.inputs
        )

    def _describe_list(self) -> dict[str, Any]:
        """Shards fit together only if all of them divided the same list."""
        is_files = bool(self._source.paths())
        names = [
            os.path.abspath(name) if is_files and "://" not in name else name  # noqa: PTH100
            for name in self._source.names()
        ]
        digest = hashlib.sha256(os.fsencode("\n".join(names))).hexdigest()[:16]
        return {"number": len(names), "paths_hash": digest}


def _survey(
    indices: range, worker: Worker, executor: Executor, options: ProductionOptions
) -> list[Surveyed | Loss]:
    # Otherwise a text file is read once, by this process, which hands its events to the workers.
    count = bool(options.shard or options.skip_corrupt or options.executor is not None)
    names = worker.source.names()
    first, *others = (SurveyJob(index, names[index], count) for index in indices)
    worker.source.prepare(worker.plan.read)
    # The first is done here, so that forked workers start with their kernels loaded.
    found = [first.do(worker)]
    if others:
        with closing(executor.map(worker, others)) as results:
            found += results
    return found

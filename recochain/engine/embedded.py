"""Runs a chain on data in memory, call after call."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from recochain.chunk import Chunk
from recochain.engine.plan import Plan
from recochain.engine.runner import Runner
from recochain.engine.summary import Summary
from recochain.engine.watch import Watch
from recochain.io.memory import NAME, MemorySource
from recochain.schema import EVENT
from recochain.source import SAMPLE_EVENTS
from recochain.task import Accumulator, BaseTask

Planner = Callable[[Sequence[BaseTask], MemorySource], Plan]


class _Stage:
    """What is kept for data of one layout."""

    def __init__(self, tasks: Sequence[BaseTask], source: MemorySource, planner: Planner) -> None:
        self._originals = tuple(tasks)  # held, so that no later task gets one of their ids
        # Copies, which a run or data of another layout cannot connect anew.
        plan = planner([task.replace() for task in tasks], source)
        self.runner, self._checker, self._watch = Runner(plan), Runner(plan.for_checks()), Watch()

    def process(self, source: MemorySource, summary: Summary) -> Chunk:
        plan = self.runner.plan
        spans = source.spans(source.survey(0, plan.read, False), None)
        chunks = [source.read(span, plan.read) for span in spans]
        if self._checker.plan.steps and chunks:
            sample = (
                chunks[0] if len(chunks[0]) <= SAMPLE_EVENTS else chunks[0].slice(0, SAMPLE_EVENTS)
            )
            if len(sample) > 1:
                self._check(sample)
            if len(sample) < SAMPLE_EVENTS and not self._watch.rests_during(len(sample)):
                for index, uid in enumerate(sample[EVENT]["uid"].tolist()):
                    event = sample if len(sample) == 1 else sample.slice(index, index + 1)
                    self._watch.offer(event.collections, uid, self._check)
        done = [self.runner.process(chunk, NAME, summary) for chunk in chunks]
        if len(done) == 1:
            return done[0]
        return Chunk.concatenate(done) if done else Chunk.empty(plan.written)

    def _check(self, sample: Chunk) -> None:
        self._checker.check(sample, NAME)


class Embedded:
    """Threads take turns, as tasks may keep state between `init` and `finish`."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._stages: dict[Hashable, _Stage] = {}
        self._summary = Summary({})

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedded, ()

    def process(
        self, data: Any, tasks: Sequence[BaseTask], settings: Hashable, planner: Planner
    ) -> dict[str, Any] | None:
        source = MemorySource(data)
        key = tuple(map(id, tasks)), settings, source.layout
        with self._lock:
            stage = self._stages.get(key)
            if stage is None:
                stage = self._stages[key] = _Stage(tasks, source, planner)
                self._summary.tasks = stage.runner.new_summary().tasks | self._summary.tasks
                self._summary.skipped = stage.runner.plan.skipped
            return source.answer(stage.process(source, self._summary))

    def finish(self) -> Summary:
        with self._lock:
            stages, summary = self._stages.values(), self._summary
            self._stages, self._summary = {}, Summary({})
            for stage in stages:
                stage.runner.finish()
            for label, report in summary.tasks.items():
                summary.seconds += report.seconds
                if report.kind == Accumulator.kind:
                    summary.results.setdefault(label, None)
            return summary

"""The chain: tasks in order, run over a source."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Self

from recochain.chunk import Chunk
from recochain.engine.embedded import Embedded
from recochain.engine.options import ProductionOptions
from recochain.engine.plan import Plan, make_plan
from recochain.engine.run import Run
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError, choices
from recochain.io.output.sinks import sink_for
from recochain.io.root_source import as_source
from recochain.source import Source
from recochain.task import BaseTask


class Chain:
    """Tasks that run in order on each event. A chain inside a chain adds its tasks in place,
    and brings its `keep` and `reuse` along.

    `seed` keys the random numbers. `keep` names the collections to write beside `Event`; by
    default they are what the tasks produce. With `reuse`, a stage is skipped when the input
    holds its result, even if it could run again.
    """

    def __init__(
        self,
        tasks: Iterable["BaseTask | Chain"] = (),
        *,
        seed: int = 0,
        keep: Sequence[str] | None = None,
        reuse: bool = False,
    ) -> None:
        if not isinstance(seed, int) and not hasattr(seed, "__index__"):
            raise ConfigurationError(f"the seed must be an integer, not {seed!r}")
        self.seed, self.keep, self.reuse = int(seed), keep, reuse
        self.tasks: list[BaseTask] = []
        self.script: str | None = None
        self._kept_by_nested: list[str] = []
        self._embedded = Embedded()
        for task in [tasks] if isinstance(tasks, BaseTask | Chain) else tasks:
            self.add_task(task)

    def add_task(self, task: "BaseTask | Chain") -> Self:
        """Append a task, or all the tasks of a chain."""
        if isinstance(task, BaseTask):
            self.tasks.append(task)
        elif not isinstance(task, Chain):
            raise ConfigurationError(f"{task!r} is not a task; add an instance, such as Task()")
        elif task.seed not in (0, self.seed):
            raise ConfigurationError("a nested chain cannot have its own seed; seed the outer one")
        else:
            self.tasks += task.tasks
            self.reuse |= task.reuse
            self._kept_by_nested += [*_names(task.keep or ()), *task._kept_by_nested]
        return self

    def configure(self, settings: Mapping[str, Any]) -> Self:
        """Change parameters. `Task.parameter` names one task's; a bare `parameter` is changed
        in every task that has it."""
        changes: dict[str, dict[str, Any]] = {task.label: {} for task in self.tasks}
        for key, value in sorted(settings.items(), key=lambda setting: "." in setting[0]):
            label, _, name = key.rpartition(".")
            if label and label not in changes:
                raise ConfigurationError(f"the chain has no '{label}'; {choices(label, changes)}")
            owners = [task.label for task in self.tasks if name in type(task).model_fields]
            if not label and not owners:
                raise ConfigurationError(f"no task of this chain takes a '{name}'; leave it out")
            for owner in [label] if label else owners:
                changes[owner][name] = value
        self.tasks = [t.replace(**changes[t.label]) if changes[t.label] else t for t in self.tasks]
        return self

    def run(
        self,
        inputs: Any,
        output: str | os.PathLike[str] | None = None,
        *,
        keep: Sequence[str] | None = None,
        overwrite: bool = False,
        resume: bool = False,
        **options: Any,
    ) -> Summary:
        """Run over `inputs`: a `Source`, or files as `RootSource` takes them.

        `output` is a file, a dataset if it ends in `/` or is a folder, or None when only the
        summary and its results are wanted. With `resume`, an unfinished dataset is completed.
        The options are `workers`, `executor` (a Dask client), `shard` (a pair, I of N), `events`
        (a half-open pair), `chunk`, `part_events`, `skip_corrupt` and `progress`.
        """
        with closing(as_source(inputs)) as source:
            if output is None:
                run = self.start(source, keep=(), **options)
                for _ in run.chunks(wanted=False):
                    pass
            else:
                sink = sink_for(output, overwrite, resume, [*source.paths(), *self.files()])
                run = self.start(source, keep=keep, **options)
                run.into(sink)
        return run.summary

    def iterate(self, inputs: Any, **options: Any) -> Iterator[Chunk]:
        """Yield in chunks what `run` would write. It takes `keep` and the options of `run`."""
        with closing(as_source(inputs)) as source:
            yield from self.start(source, **options).chunks()

    def process(self, data: Any, *, keep: Sequence[str] | None = None) -> dict[str, Any] | None:
        """Run on one event or many in memory, and return what `run` would write.

        `data` has collections by name, each as `predict` takes it. The answer has the same form,
        and is None for a single event that a `Filter` drops. Tasks stay ready for the next call.
        """
        keep = self.keep if keep is None else keep
        settings = self.seed, self.reuse, None if keep is None else tuple(_names(keep))
        return self._embedded.process(data, self.tasks, settings, partial(self._plan, keep=keep))

    def finish(self) -> Summary:
        """End a series of calls to `process`, and return their cut flow, counters and results."""
        return self._embedded.finish()

    def start(self, source: Source, *, keep: Sequence[str] | None = None, **options: Any) -> Run:
        """Check the wiring and the inputs, and return the run that is yet to be done."""
        run_options = ProductionOptions(**options)
        if run_options.skip_corrupt:
            source.start_at_sound_input()
        plan = self._plan(self.tasks, source, self.keep if keep is None else keep)
        return Run(plan, source, run_options)

    def _plan(self, tasks: Sequence[BaseTask], source: Source, keep: Sequence[str] | None) -> Plan:
        names = self._kept_by_nested if keep is None else _names(keep)
        return make_plan(tasks, source, self.seed, names, keep is None, self.reuse)

    def files(self) -> list[str]:
        """The steering file, and the parameters that may name a file, such as a model."""
        values = [self.script, *(value for task in self.tasks for value in task.given().values())]
        return [os.fspath(value) for value in values if isinstance(value, str | os.PathLike)]


def _names(keep: Sequence[str]) -> list[str]:
    return [keep] if isinstance(keep, str) else list(keep)

"""The wiring check: what each task reads, and what the run reads and writes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from recochain.engine.stages import tasks_to_run
from recochain.errors import ConfigurationError, InputError, choices, listing
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.source import Source
from recochain.task import Accumulator, BaseTask, Filter


@dataclass(frozen=True)
class Step:
    label: str
    task: BaseTask
    inputs: Schemas
    outputs: Schemas

    def copy(self) -> "Step":
        return _connected(self.label, self.task.replace(), self.inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        # A task pickles as its parameters, so it is connected again where it arrives.
        return _connected, (self.label, self.task, self.inputs)


def _connected(label: str, task: BaseTask, inputs: Schemas) -> Step:
    return Step(label, task, inputs, task.connect(inputs))


@dataclass(frozen=True)
class Plan:
    seed: int
    steps: tuple[Step, ...]
    skipped: tuple[str, ...]
    read: Schemas
    written: Schemas

    def for_checks(self) -> Self:
        """Fresh copies of the tasks that judge a sample, and of those that they depend on."""
        steps: list[Step] = []
        needed: set[str] = set()
        for step in reversed(self.steps):
            feeds = needed & step.outputs.keys() or (steps and isinstance(step.task, Filter))
            if feeds or type(step.task).check is not BaseTask.check:
                steps.insert(0, step.copy())
                needed |= step.inputs.keys()
        return replace(self, steps=tuple(steps))


def make_plan(
    tasks: Sequence[BaseTask],
    source: Source,
    seed: int,
    keep: Sequence[str],
    keep_produced: bool,
    reuse: bool,
) -> Plan:
    _check_order(tasks)
    _locate_inputs(tasks, source)
    running = tasks_to_run(tasks, source, reuse)
    produced: dict[str, Schema] = {}
    read: dict[str, Schema] = {}

    def supply(who: str, name: str, need: Need) -> Schema:
        if name in produced:
            if lacking := need.lacking(produced[name]):
                raise ConfigurationError(
                    f"{who} needs {name}.{lacking[0]}, but the task that makes {name} writes "
                    f"only {listing(produced[name].fields)}; read one of those"
                )
            return need.met_from(produced[name])
        offered = source.schema(name)
        if offered is None or need.lacking(offered):
            lacking = need.lacking(offered) if offered else list(need.fields)
            raise InputError(f"{who} needs {name}, but {source.explain_missing(name, lacking)}")
        met = need.met_from(offered)
        read[name] = offered.only([*(read[name].fields if name in read else ()), *met.fields])
        return met

    header = supply("the chain", EVENT, Need())
    steps = []
    for task in running:
        inputs = {name: supply(task.label, name, need) for name, need in task.inputs().items()}
        asked = inputs.get(EVENT, header)
        inputs[EVENT] = replace(header, fields={**header.fields, **asked.fields})
        steps.append(_connected(task.label, task, inputs))
        produced.update(steps[-1].outputs)
        header = produced.get(EVENT, header)
    kept = [*keep, *(produced if keep_produced else ())]
    for name in kept:
        if name not in produced and source.schema(name) is None:
            raise ConfigurationError(
                f"cannot keep '{name}': {source.explain_missing(name, [])}. "
                f"Of what the tasks write, {choices(name, produced)}"
            )
    written = {EVENT: header} | {name: supply("keep", name, Need()) for name in kept}
    skipped = tuple(task.label for task in tasks if all(task is not other for other in running))
    return Plan(seed, tuple(steps), skipped, read, written)


def _created(task: BaseTask) -> set[str]:
    """The outputs that are new, as opposed to new versions of inputs."""
    return set(task.outputs()) - (task.inputs().keys() - {EVENT} if task.replaces_input else set())


def _locate_inputs(tasks: Sequence[BaseTask], source: Source) -> None:
    needs: dict[str, Need] = {}
    for task in tasks:
        for name, need in task.inputs().items():
            known = needs.get(name, Need())
            needs[name] = Need((*known.fields, *need.fields), (*known.optional, *need.optional))
    for name in needs.keys() - {name for task in tasks for name in _created(task)}:
        source.locate(name, needs[name])


def _check_order(tasks: Sequence[BaseTask]) -> None:
    producer = {EVENT: "the input"}
    for task in tasks:
        if task.outputs() and isinstance(task, Filter | Accumulator):
            raise ConfigurationError(
                f"{task.label} is a {task.kind}, so it cannot use writes(); make it a Task"
            )
        for name in _created(task):
            if name in producer:
                raise ConfigurationError(
                    f"{name} comes from both {producer[name]} and {task.label}; "
                    "give one of the outputs another name"
                )
            producer[name] = task.label
    for label, times in Counter(task.label for task in tasks).items():
        if times > 1:
            raise ConfigurationError(f"two tasks are called {label}; tell them apart with name=")
    made = {EVENT}
    for task in tasks:
        for name in task.inputs().keys() & producer.keys() - made:
            if name in task.outputs():
                raise ConfigurationError(
                    f"{task.label} reads and writes {name}; give its output another name"
                )
            raise ConfigurationError(
                f"{task.label} needs {name}, which {producer[name]} makes later; "
                f"put {producer[name]} before {task.label}"
            )
        made |= task.outputs().keys()

"""Chooses the stages to run, when the input already holds the results of some."""

from collections.abc import Sequence

from recochain.schema import Need, Schema
from recochain.source import Source
from recochain.task import BaseTask


def tasks_to_run(tasks: Sequence[BaseTask], source: Source, reuse: bool) -> list[BaseTask]:
    """Leave out the stages that the input is already past.

    A stage whose result the input holds is left out when its own inputs are absent, or when
    the chain reuses results; but never when one of its settings would be lost.
    """

    def holds(name: str, need: Need) -> bool:
        schema = source.schema(name)
        return schema is not None and not need.lacking(schema)

    possible: set[str] = set()
    can_run = {}
    for task in tasks:
        can_run[task.label] = all(n in possible or holds(n, v) for n, v in task.inputs().items())
        if can_run[task.label]:
            possible |= task.outputs().keys()
    if all(can_run.values()) and not reuse:
        return list(tasks)

    running: list[BaseTask] = []

    def is_done(name: str) -> bool:
        needs = [task.inputs()[name] for task in running if name in task.inputs()]
        if needs:
            return all(holds(name, need) for need in needs)
        return holds(name, Need()) or any(name in task.inputs() for task in tasks)

    def has_own_settings(task: BaseTask) -> bool:
        used = [setting for other in running for setting in other.given().items()]
        labels = {"name", *(attribute for attribute, _ in task.declarations(Schema))}
        return any(key not in labels and (key, v) not in used for key, v in task.given().items())

    for task in reversed(tasks):
        done = not task.replaces_input and task.outputs() and all(map(is_done, task.outputs()))
        if not done or has_own_settings(task) or (can_run[task.label] and not reuse):
            running.insert(0, task)
    if not running:
        return list(tasks)

    # What the file holds is out of date once a stage before it runs again.
    labels = {task.label for task in running}
    fresh: set[str] = set()
    for task in tasks:
        if task.label in labels or fresh & task.inputs().keys():
            labels.add(task.label)
            fresh |= task.outputs().keys()
    return [task for task in tasks if task.label in labels]

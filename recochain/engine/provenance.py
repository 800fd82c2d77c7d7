"""The record, stored in each output, of how it was made."""

import inspect
import platform
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from types import MethodType
from typing import Any

from pydantic_core import to_jsonable_python

import recochain
from recochain.engine.code_hash import code_hash
from recochain.engine.plan import Plan
from recochain.engine.summary import Loss, Summary
from recochain.task import Accumulator, BaseTask

_LIBRARIES = ("numpy", "numba", "awkward", "uproot", "onnxruntime")


def versions(*libraries: str) -> dict[str, str]:
    ours = {"recochain": recochain.__version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in (*_LIBRARIES, *libraries)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def jsonable(value: Any) -> Any:
    def unusual(item: Any) -> Any:
        # Without addresses in memory, which would make each run differ from the last.
        return item.tolist() if hasattr(item, "tolist") else re.sub(r" at 0x\w+", "", repr(item))

    return to_jsonable_python(value, fallback=unusual, inf_nan_mode="strings")


def describe_parameters(task: BaseTask) -> dict[str, Any]:
    return jsonable({key: _comparable(getattr(task, key)) for key in type(task).model_fields})


def _comparable(value: Any, outer: tuple[int, ...] = ()) -> Any:
    """Functions and other objects are spelt out, since their repr hides what they do."""
    if id(value) in outer:
        return None
    inner = partial(_comparable, outer=(*outer, id(value)))
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(inner, value))
    if isinstance(value, Mapping):
        return {key: inner(item) for key, item in value.items()}
    if isinstance(value, partial | MethodType):
        is_partial = isinstance(value, partial)
        names = ("func", "args", "keywords") if is_partial else ("__func__", "__self__")
        return [inner(getattr(value, name)) for name in names]
    if inspect.isfunction(function := getattr(value, "py_func", value)):
        return _function(function, inner)
    if type(value).__repr__ is object.__repr__:
        call = inspect.getattr_static(type(value), "__call__", None)
        state = {"state": getattr(value, "__dict__", None), "call": call}
        return {"class": type(value).__qualname__, **inner(state)}
    return value


def _function(function: Any, describe: Callable[[Any], Any]) -> Any:
    used = inspect.getclosurevars(function)
    values = {
        name: value
        for name, value in {**used.globals, **used.nonlocals}.items()
        if not inspect.ismodule(value)
        and (not callable(value) or getattr(value, "__module__", None) == function.__module__)
    }
    found = {"function": function.__qualname__, "defaults": function.__defaults__, "uses": values}
    with suppress(OSError):
        found["source"] = inspect.getsource(function).strip()
    return describe(found)


def describe_plan(plan: Plan) -> dict[str, Any]:
    chain: list[dict[str, Any]] = []
    for step in plan.steps:
        kind = type(step.task)
        chain.append(
            {
                "name": step.label,
                "class": f"{kind.__module__}.{kind.__qualname__}",
                "kind": kind.kind,
                "code": code_hash(kind),
                "parameters": describe_parameters(step.task),
                "conditions": step.task.conditions(),
            }
        )
        if issubclass(kind, Accumulator):
            chain[-1]["own_merge"] = kind.merge is not Accumulator.merge
    record = {"created": now(), "versions": versions(), "seed": plan.seed}
    return record | {"chain": chain, "skipped": plan.skipped}


def describe_outcome(summary: Summary) -> dict[str, Any]:
    counters = {name: report.counters for name, report in summary.tasks.items() if report.counters}
    return jsonable(
        {"cut_flow": summary.cut_flow, "counters": counters, "corrupt": summary.corrupt}
    )


def restore_outcome(summary: Summary, record: dict[str, Any]) -> None:
    """Fill a summary from what `describe_outcome` stored."""
    events = summary.events_read = record["cut_flow"]["read"]
    for name, report in summary.tasks.items():
        report.events_in = events
        events = report.events_out = record["cut_flow"].get(name, events)
        report.counters.update(record["counters"].get(name, {}))
    summary.events_kept = events
    for loss in record["corrupt"]:
        summary.lose(Loss(loss["path"], loss["entries"] and tuple(loss["entries"]), loss["cause"]))

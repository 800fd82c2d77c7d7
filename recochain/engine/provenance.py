"""The record, stored in each output, of how it was made."""

import platform
import re
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

import recochain
from recochain.engine.code_hash import code_hash
from recochain.engine.comparable import comparable
from recochain.engine.plan import Plan
from recochain.engine.summary import Loss, Summary
from recochain.task import Accumulator, BaseTask

_LIBRARIES = ("numpy", "numba", "awkward", "uproot", "onnxruntime")


@cache
def _version(library: str) -> str:
    return version(library)


def versions(*libraries: str) -> dict[str, str]:
    ours = {"recochain": recochain.__version__, "python": platform.python_version()}
    return ours | {name: _version(name) for name in (*_LIBRARIES, *libraries)}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def jsonable(value: Any) -> Any:
    def unusual(item: Any) -> Any:
        # Without addresses in memory, which would make each run differ from the last.
        return item.tolist() if hasattr(item, "tolist") else re.sub(r" at 0x\w+", "", repr(item))

    return to_jsonable_python(value, fallback=unusual, inf_nan_mode="strings")


def describe_parameters(task: BaseTask) -> dict[str, Any]:
    return jsonable({key: comparable(getattr(task, key)) for key in type(task).model_fields})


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

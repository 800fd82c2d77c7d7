"""The record, stored in each output, of how it was made."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from pydantic_core import to_jsonable_python

import recochain
from recochain.engine.plan import Plan
from recochain.engine.summary import Summary
from recochain.source import Source

_LIBRARIES = ("numpy", "numba", "awkward", "uproot", "onnxruntime")


def versions(*libraries: str) -> dict[str, str]:
    ours = {"recochain": recochain.__version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in (*_LIBRARIES, *libraries)}


def jsonable(value: Any) -> Any:
    def unusual(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else repr(item)

    return to_jsonable_python(value, fallback=unusual, inf_nan_mode="strings")


def describe_run(plan: Plan, source: Source, events: tuple[int, int | None]) -> dict[str, Any]:
    chain = [
        {
            "name": step.label,
            "class": f"{type(step.task).__module__}.{type(step.task).__qualname__}",
            "parameters": {key: getattr(step.task, key) for key in type(step.task).model_fields},
            "conditions": step.task.conditions(),
        }
        for step in plan.steps
    ]
    record = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions(),
        "seed": plan.seed,
        "chain": chain,
        "skipped": plan.skipped,
        "event_range": events,
        **source.provenance(),
    }
    return jsonable(record)


def describe_outcome(summary: Summary) -> dict[str, Any]:
    counters = {name: report.counters for name, report in summary.tasks.items() if report.counters}
    return jsonable({"cut_flow": summary.cut_flow, "counters": counters})


def restore_outcome(summary: Summary, record: dict[str, Any]) -> None:
    """Fill a summary from what `describe_outcome` stored."""
    events = summary.events_read = summary.events_resumed = record["cut_flow"]["read"]
    for name, report in summary.tasks.items():
        report.events_in = events
        events = report.events_out = record["cut_flow"].get(name, events)
        report.counters.update(record["counters"].get(name, {}))
    summary.events_kept = events

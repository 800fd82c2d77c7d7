"""Joins what the outputs recorded: results, cut flows, counters and inputs."""

import os
from collections.abc import Sequence
from typing import Any

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.code_hash import code_hash
from recochain.engine.provenance import describe_parameters, now, restore_outcome
from recochain.engine.summary import Summary, TaskReport
from recochain.errors import ConfigurationError, TaskError, one_line
from recochain.io.output.finished import Output
from recochain.merging.checks import CONFIGURATION
from recochain.task import Accumulator


class _Adding(Accumulator):
    """Stands for any accumulator that has no `merge` of its own."""

    def exec(self, chunk: Chunk) -> None:
        raise NotImplementedError


def joined_summary(outputs: Sequence[Output], chain: Chain | None) -> Summary:
    steps = outputs[0].record["chain"]

    def empty() -> Summary:
        return Summary({step["name"]: TaskReport(step["kind"]) for step in steps})

    total = empty()
    total.skipped = tuple(outputs[0].record["skipped"])
    merging = {step["name"]: step for step in steps if step["kind"] == Accumulator.kind}
    tasks = {name: _accumulator(step, chain) for name, step in merging.items() if outputs[1:]}
    total.results = dict.fromkeys(merging)
    for output in outputs:
        restore_outcome(part := empty(), output.record)
        total.add(part)
        for name, later in output.results().items():
            earlier = total.results[name]
            try:
                if later is not None:
                    total.results[name] = (
                        later if earlier is None else tasks[name].merge(earlier, later)
                    )
            except Exception as error:
                raise TaskError(
                    f"{name} failed (merge of {output.path}): {one_line(error)}"
                ) from error
    return total


def joined_record(outputs: Sequence[Output]) -> dict[str, Any]:
    """The configuration, each input with the entries that were taken, and the outputs."""
    inputs: list[Any] = []
    entries: list[list[int]] = []
    for output in outputs:
        for given, taken in zip(output.record["inputs"], output.record["entries"], strict=True):
            if not inputs or given != inputs[-1]:
                inputs.append(given)
                entries.append(list(taken))
            elif not entries[-1][1]:
                entries[-1] = list(taken)
            elif entries[-1][1] == taken[0]:
                entries[-1][1] = taken[1]
            elif taken[1]:
                inputs.append(given)
                entries.append(list(taken))
    first = outputs[0].record
    merged = [
        {"path": os.fspath(o.path), "created": o.record["created"], "shard": o.record.get("shard")}
        for o in outputs
    ]
    shared = {key: first[key] for key in (*CONFIGURATION, "event_range") if key in first}
    if any(output.record["event_range"] != first["event_range"] for output in outputs):
        shared["event_range"] = None
    return {"created": now(), **shared, "inputs": inputs, "entries": entries, "merged": merged}


def _accumulator(step: dict[str, Any], chain: Chain | None) -> Accumulator:
    """A file names the task, but code is loaded only where the user points."""
    if not step["own_merge"]:
        return _Adding()
    task = next((t for t in chain.tasks if t.label == step["name"]), None) if chain else None
    if not isinstance(task, Accumulator):
        raise ConfigurationError(
            f"{step['name']} has its own merge, which is not in the outputs; name the steering "
            "script that has it with --chain (chain=)"
        )
    if code_hash(type(task)) != step["code"]:
        raise ConfigurationError(
            f"the code of {step['name']} has changed since the outputs were written; give the "
            "script that wrote them"
        )
    own = describe_parameters(task)
    return task.replace(**{key: v for key, v in step["parameters"].items() if v != own.get(key)})

"""Makes sure that outputs come from one configuration, and hold each event once."""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from recochain.errors import InputError, listing
from recochain.io.comparison import first_difference
from recochain.io.output.finished import Output

CONFIGURATION = ("versions", "seed", "chain", "skipped", "mapping", "readers", "collections")
_DIVISION = ("event_range", "all_inputs")


def in_order(outputs: Sequence[Output]) -> list[Output]:
    """Shards by their numbers, and other outputs as given."""
    _require_equal(outputs, CONFIGURATION, "only outputs of one configuration can be merged")
    shards = [output for output in outputs if "shard" in output.record]
    if not shards:
        _refuse_overlap(outputs)
        return list(outputs)
    count = shards[0].record["shard"]["of"]
    for output in outputs:
        if output.record.get("shard", {}).get("of") != count:
            raise InputError(
                f"{shards[0].path} is one of {count} shards, and {output.path} is not; "
                "merge each set of shards by itself"
            )
    _require_equal(outputs, _DIVISION, "give every shard the same inputs, in the same order")
    by_index: dict[int, Output] = {}
    for output in outputs:
        index = output.record["shard"]["index"]
        if index in by_index:
            raise InputError(
                f"shard {index}/{count} is given twice, as {by_index[index].path} and "
                f"{output.path}; give it once"
            )
        by_index[index] = output
    if missing := [f"{index}/{count}" for index in range(count) if index not in by_index]:
        raise InputError(
            f"these shards are missing: {listing(missing)}; run them, or name them too"
        )
    ordered = [by_index[index] for index in range(count)]
    _require_same_inputs(ordered)
    return ordered


def _require_equal(outputs: Sequence[Output], keys: Sequence[str], remedy: str) -> None:
    first, *others = ({key: output.record.get(key) for key in keys} for output in outputs)
    for output, settings in zip(outputs[1:], others, strict=True):
        if found := first_difference(first, settings):
            raise InputError(f"{outputs[0].path} and {output.path} differ in {found}; {remedy}")


def _require_same_inputs(shards: Sequence[Output]) -> None:
    """An input that several shards share has to be the same file, or generator, for each."""
    seen: dict[str, tuple[Output, Any]] = {}
    for shard in shards:
        skipped = [loss for loss in shard.record["corrupt"] if loss["entries"] is None]
        for given in [*shard.record["inputs"], *({"path": loss["path"]} for loss in skipped)]:
            earlier, known = seen.setdefault(given["path"], (shard, given))
            if found := first_difference(known, given):
                raise InputError(
                    f"{earlier.path} and {shard.path} read {given['path']} with a difference in "
                    f"{found}; run them again on the same input"
                )


def _refuse_overlap(outputs: Sequence[Output]) -> None:
    ranges = defaultdict(set)
    for number, output in enumerate(outputs):
        for given, (start, stop) in zip(
            output.record["inputs"], output.record["entries"], strict=True
        ):
            if stop > start:
                ranges[_identity(given)].add((start, stop, number, given["path"]))
    for found in ranges.values():
        for (_, stop, one, path), (start, _, other, _) in pairwise(sorted(found)):
            if start < stop and one != other:
                raise InputError(
                    f"{outputs[one].path} and {outputs[other].path} both hold entry {start} of "
                    f"{path}; give each event once"
                )


def _identity(given: dict[str, Any]) -> str:
    """Of a file, whatever its path; or of a generator, whatever its number of events."""
    names: list[str] = [key for key in ("uuid", "tree", "first_events") if key in given]
    return json.dumps([given[key] for key in names or sorted(given.keys() - {"events"})])

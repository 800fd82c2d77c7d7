"""What a file holds."""

import os
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

from recochain.errors import InputError
from recochain.io.event_file import reading
from recochain.io.files import open_file
from recochain.io.inputs import Input, expand, read_manifest
from recochain.io.layout import Group
from recochain.models.model import Model, names_a_model


def inspect(path: str | os.PathLike[str], tree: str | None = None) -> dict[str, Any]:
    """The tree, events, collections and provenance of a file or a dataset, or a model's card."""
    if names_a_model(path):
        model = Model(path)
        return {"model": os.fspath(path), "hash": model.hash, "card": model.card.model_dump()}
    files = expand(path, tree)
    if not files or (len(files) > 1 and not Path(path).is_dir()):
        raise InputError(f"{path} names {len(files)} files; inspect one at a time")
    total = _inspect_file(files[0])
    for part in map(_inspect_file, files[1:]):
        total["events"] += part["events"]
        for name, collection in part["collections"].items():
            total["collections"][name]["rows"] += collection["rows"]
    if Path(path).is_dir():
        total["provenance"] = read_manifest(Path(path))
    return total


def _inspect_file(given: Input) -> dict[str, Any]:
    with closing(open_file(given)) as file, reading(file.name):
        groups = file.layout.groups
        described = {name: _describe(g, file.n_events) for name, g in groups.items()}
        if problems := file.layout.problems:
            flat = described.setdefault(file.tree_name, {"rows": file.n_events, "fields": []})
            flat["unreadable"] = list(problems)
        return {
            "tree": file.tree_name,
            "events": file.n_events,
            "collections": described,
            "provenance": file.record,
        }


def _describe(group: Group, n_events: int) -> dict[str, Any]:
    described: dict[str, Any] = {"rows": n_events, "fields": list(group.readable)}
    if group.problem or (group.jagged and not group.readable):
        return described | {"rows": None, "problem": group.problem or "it has no numeric member"}
    if group.jagged:
        leaf = next(iter(group.readable.values()))
        described["rows"] = sum(len(leaf.read(*block)[0]) for block in pairwise(leaf.edges))
    if unreadable := [name for name in group.leaves if name not in group.readable]:
        described["unreadable"] = unreadable
    return described

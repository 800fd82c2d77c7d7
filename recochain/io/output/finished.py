"""A finished output, file or dataset, opened again."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import uproot

from recochain.chunk import Chunk
from recochain.errors import InputError
from recochain.io.event_file import reading
from recochain.io.inputs import Input, read_manifest
from recochain.io.output.checksum import verified_events
from recochain.io.results.store import exact_results
from recochain.io.root.tree_file import TreeFile
from recochain.io.stored import RECORD_KEY, load_record

_RECORDED = {"chain", "inputs", "entries", "cut_flow", "counters", "corrupt"}


@dataclass(frozen=True)
class Output:
    path: Path
    record: dict[str, Any]
    event_files: list[Path]
    results_file: Path | None

    def __post_init__(self) -> None:
        for key in _RECORDED - self.record.keys():
            raise InputError(f"the record of {self.path} lacks '{key}'; write it again")

    @classmethod
    def open(cls, path: Path) -> Self:
        if path.is_dir():
            record = read_manifest(path)
            results = path / record["results_file"] if "results_file" in record else None
            return cls(path, record, [path / part["file"] for part in record["parts"]], results)
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path, and that its job finished")
        # Without the tree, which takes most of the time to open.
        with reading(path), uproot.open({path: None}) as file:
            texts = [str(file[key]) for key in file.keys(recursive=False, filter_name=RECORD_KEY)]
        if len(texts) != 1:  # hadd leaves one for each of its inputs
            raise InputError(f"recochain did not write {path}; give the output of a run")
        record = load_record(texts[0], str(path))
        if "part" in record:
            raise InputError(f"{path} is one part of a dataset; give its folder")
        return cls(path, record, [path], path if record.get("results") else None)

    def events(self) -> Iterator[Chunk]:
        for number, path in enumerate(self.event_files):
            with closing(TreeFile(Input(str(path)))) as file:
                place = [(file.record or {}).get(key) for key in ("token", "part")]
                if self.path.is_dir() and place != [self.record["token"], number]:
                    raise InputError(f"{path} is not the file that was written there; restore it")
                yield from verified_events(file)

    def results(self) -> dict[str, Any]:
        return exact_results(self.results_file) if self.results_file else {}


def load_results(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The accumulators' results in a file or a dataset, as `Summary.results` had them."""
    return Output.open(Path(path).expanduser()).results()

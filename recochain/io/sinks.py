"""Where a run's output goes: one file, or a dataset of parts that the workers write."""

import os
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uproot
from filelock import FileLock, Timeout

from recochain.chunk import Chunk
from recochain.errors import ConfigurationError
from recochain.io.atomic import check_output, published, require_writable
from recochain.io.results import store_results
from recochain.io.stored import MANIFEST, dump_record
from recochain.io.writer import TreeWriter, describe_collections, tree_file
from recochain.schema import Schemas
from recochain.source import Span

_LOCK = ".lock"
# Parts and results, finished or not. The token tells one run's files from another's.
_RUN_FILE = re.compile(r"\.?(?:part-\d+|results)-(?P<token>[0-9a-f]{8})\.root(?:\.\w+\.tmp)?")


@dataclass(frozen=True)
class FileSink:
    path: Path
    overwrite: bool

    def open(self, schemas: Schemas, record: dict[str, Any]) -> AbstractContextManager[TreeWriter]:
        return tree_file(self.path, schemas, record, self.overwrite)


@dataclass(frozen=True)
class Part:
    path: Path
    schemas: Schemas
    record: dict[str, Any]

    def open(self) -> AbstractContextManager[TreeWriter]:
        return tree_file(self.path, self.schemas, self.record, overwrite=False)


class DatasetSink:
    """The manifest is written last, and an earlier dataset stays whole until then."""

    seconds = 0.0

    def __init__(self, path: Path, overwrite: bool, inputs: Sequence[str]) -> None:
        self.path, self._overwrite = path, overwrite
        require_writable(path)
        if any(Path(os.path.realpath(given)).parent == path.resolve() for given in inputs):
            raise ConfigurationError(f"the output {path} holds an input; choose another folder")
        self._refuse_occupied()
        self._token = secrets.token_hex(4)
        self._parts: list[dict[str, Any]] = []

    @contextmanager
    def open(self, schemas: Schemas, record: dict[str, Any]) -> Iterator["DatasetSink"]:
        self._schemas, self._record = schemas, record
        self._manifest = record | {"collections": describe_collections(schemas)}
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        with self._locked():
            self._refuse_occupied()
            try:
                yield self
                if not self._parts:  # so that an empty dataset still has its branches
                    with self.new_part(()).open():
                        pass
                with published(self.path / MANIFEST, overwrite=True) as temporary:
                    temporary.write_text(dump_record(self._manifest | {"parts": self._parts}))
            except BaseException:
                self._remove(own=True)
                if is_new:
                    (self.path / _LOCK).unlink(missing_ok=True)
                    with suppress(OSError):
                        self.path.rmdir()
                raise
            self._remove(own=False)

    def new_part(self, spans: Sequence[Span]) -> Part:
        name = f"part-{len(self._parts):05d}-{self._token}.root"
        entries: list[list[int]] = []
        for span in spans:
            if entries and entries[-1][0] == span.input:
                entries[-1][2] = span.stop
            else:
                entries.append([span.input, span.start, span.stop])
        self._parts.append({"file": name, "entries": entries})
        inputs = [
            self._record["inputs"][index] | {"entries": [start, stop]}
            for index, start, stop in entries
        ]
        return Part(self.path / name, self._schemas, self._record | {"inputs": inputs})

    def write(self, chunk: Chunk) -> None:
        raise AssertionError("the workers write a dataset's events")

    def conclude(self, outcome: dict[str, Any], results: Mapping[str, Any]) -> None:
        self._manifest |= outcome | {"results": {}}
        if results:
            name = self._manifest["results_file"] = f"results-{self._token}.root"
            with (
                published(self.path / name, overwrite=False) as temporary,
                temporary.open("w+b") as stream,
                uproot.recreate(stream) as file,
            ):
                self._manifest["results"] = store_results(file, results)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            lock = FileLock(self.path / _LOCK).acquire(blocking=False)
        except Timeout:
            raise ConfigurationError(
                f"another job is writing {self.path}; wait for it, or choose another folder"
            ) from None
        with lock:
            yield

    def _refuse_occupied(self) -> None:
        names = {file.name for file in self.path.glob("*")} - {_LOCK}
        for name in names - {MANIFEST}:
            if not _RUN_FILE.fullmatch(name) and not name.startswith("."):
                raise ConfigurationError(
                    f"{self.path} holds {name}, so it is not a dataset; choose an empty folder"
                )
        if names and not self._overwrite:
            raise ConfigurationError(
                f"{self.path} exists; choose another folder, or replace the dataset with "
                "--overwrite (overwrite=True)"
            )

    def _remove(self, own: bool) -> None:
        for file in list(self.path.iterdir()):
            if (match := _RUN_FILE.fullmatch(file.name)) and (match["token"] == self._token) == own:
                file.unlink(missing_ok=True)


def sink_for(
    output: str | os.PathLike[str], overwrite: bool, inputs: Sequence[str]
) -> FileSink | DatasetSink:
    path = Path(output).expanduser()
    if os.fspath(output).endswith(("/", os.sep)) or path.is_dir():
        return DatasetSink(path, overwrite, inputs)
    check_output(path, overwrite, inputs)
    return FileSink(path, overwrite)

"""A dataset: a folder of parts that the workers write, with a manifest that is written last."""

import os
import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import uproot
from filelock import FileLock, Timeout

from recochain.errors import ConfigurationError, InputError
from recochain.io.atomic import published, require_writable
from recochain.io.results import store_results
from recochain.io.stored import MANIFEST, RECORD_KEY, dump_record, load_record
from recochain.io.writer import TreeWriter, describe_collections, tree_file
from recochain.schema import Schemas
from recochain.source import Span

_LOCK = ".lock"
# The manifest of a run that has begun, less its outcome.
_UNFINISHED = "unfinished.json"
# Parts and results, whole or not. The token tells one run's files from another's.
_RUN_FILE = re.compile(r"\.?(?:part-\d+|results)-(?P<token>[0-9a-f]{8})\.root(?:\.\w+\.tmp)?")


@dataclass(frozen=True)
class Division:
    """How the events are cut into parts. A resumed run cuts them as the first attempt did."""

    chunk: int | None
    part_events: float


@dataclass(frozen=True)
class Part:
    path: Path
    schemas: Schemas
    record: dict[str, Any]

    def open(self) -> AbstractContextManager[TreeWriter]:
        return tree_file(self.path, self.schemas, self.record, overwrite=False)

    def stored_record(self) -> dict[str, Any]:
        with uproot.open(self.path) as file:
            return load_record(str(file[RECORD_KEY]), str(self.path))


def latest_attempt(folder: Path) -> dict[str, Any] | None:
    """The record of the last run into a folder, finished or not."""
    found = next(filter(Path.is_file, (folder / _UNFINISHED, folder / MANIFEST)), None)
    return load_record(found.read_bytes(), str(found)) if found else None


class DatasetSink:
    """An earlier dataset in the folder stays whole until the new manifest replaces its own."""

    def __init__(self, path: Path, overwrite: bool, resume: bool, inputs: Sequence[str]) -> None:
        self.path, self.resume, self._overwrite = path, resume, overwrite
        require_writable(path)
        if any(Path(os.path.realpath(given)).parent == path.resolve() for given in inputs):
            raise ConfigurationError(f"the output {path} holds an input; choose another folder")
        self._refuse_occupied()
        self._parts: list[dict[str, Any]] = []

    @contextmanager
    def open(
        self, schemas: Schemas, record: dict[str, Any], division: Division
    ) -> Iterator[Division]:
        self._schemas, self._record = schemas, record
        self._manifest = record | {"collections": describe_collections(schemas)}
        is_new = not self.path.exists()
        self.path.mkdir(parents=True, exist_ok=True)
        with self._locked():
            self._refuse_occupied()
            earlier = latest_attempt(self.path) if self.resume else None
            if earlier:
                self._require_same_run(earlier)
                division = Division(**earlier["division"])
            self._token = earlier["token"] if earlier else secrets.token_hex(4)
            self._manifest |= {"token": self._token, "division": asdict(division)}
            try:
                self._publish(_UNFINISHED)
                yield division
                if not self._parts and not (empty := self.new_part(())).path.exists():
                    with empty.open():  # so that an empty dataset still has its branches
                        pass
                self._manifest["parts"] = self._parts
                self._publish(MANIFEST)
            except BaseException as error:
                # Whole parts are kept for --resume, unless the input can never be finished.
                is_hopeless = isinstance(error, InputError | ConfigurationError)
                if not earlier and (
                    is_hopeless or not any(self.path.glob(f"part-*-{self._token}.root"))
                ):
                    self._discard(is_new)
                raise
            self._remove(lambda name, token: token != self._token or name.startswith("."))
            (self.path / _UNFINISHED).unlink()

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
            self._record["inputs"][i] | {"entries": [start, stop]} for i, start, stop in entries
        ]
        return Part(self.path / name, self._schemas, self._record | {"inputs": inputs})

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

    def _publish(self, name: str) -> None:
        with published(self.path / name, overwrite=True) as temporary:
            temporary.write_text(dump_record(self._manifest))

    def _require_same_run(self, earlier: dict[str, Any]) -> None:
        now = load_record(dump_record(self._manifest), "this run")
        for key in [key for key in now if key != "created" and now[key] != earlier.get(key)]:
            raise ConfigurationError(
                f"{self.path} was begun with a difference in {key}; repeat the first "
                "command, or start again with --overwrite in place of --resume"
            )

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
        for name in names - {MANIFEST, _UNFINISHED}:
            if not _RUN_FILE.fullmatch(name) and not name.startswith("."):
                raise ConfigurationError(
                    f"{self.path} holds {name}, so it is not a dataset; choose an empty folder"
                )
        if names and not (self._overwrite or (self.resume and latest_attempt(self.path))):
            more = "complete it with --resume, " if _UNFINISHED in names else ""
            raise ConfigurationError(
                f"{self.path} exists; {more}choose another folder, or replace the dataset with "
                "--overwrite (overwrite=True)"
            )

    def _discard(self, with_folder: bool) -> None:
        self._remove(lambda name, token: token == self._token)
        (self.path / _UNFINISHED).unlink(missing_ok=True)
        if with_folder:
            (self.path / _LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()

    def _remove(self, is_unwanted: Callable[[str, str], bool]) -> None:
        for file in list(self.path.iterdir()):
            if (match := _RUN_FILE.fullmatch(file.name)) and is_unwanted(file.name, match["token"]):
                file.unlink(missing_ok=True)

"""A dataset: a folder of parts that the workers write, with a manifest that is written last."""

import os
import re
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from recochain.errors import ConfigurationError, InputError
from recochain.io.atomic import published, require_writable
from recochain.io.comparison import first_difference
from recochain.io.inputs import Input
from recochain.io.output.checksum import verified_events
from recochain.io.output.writer import TreeWriter, describe_collections, root_file, tree_file
from recochain.io.results.store import exact_results, store_results
from recochain.io.root.tree_file import TreeFile
from recochain.io.stored import MANIFEST, dump_record, load_manifest, load_record
from recochain.schema import Schemas

_LOCK = ".lock"
# The manifest of a run that has begun, less its outcome.
_UNFINISHED = "unfinished.json"
_PLACE = ("token", "part", "entries")
# Parts and results, whole or not. The token tells one run's files from another's.
_RUN_FILE = re.compile(r"\.?(?:part-\d+|results)-(?P<token>[0-9a-f]{8})\.root(?:\.\w+\.tmp)?")


@dataclass(frozen=True)
class Division:
    """How the events are cut into parts. A resumed run cuts them as the first attempt did."""

    chunk: int | None
    part_events: float
    # Whether chunks are cut, where one is larger than a part.
    is_strict: bool


@dataclass(frozen=True)
class Part:
    path: Path
    schemas: Schemas
    record: dict[str, Any]

    def open(self) -> AbstractContextManager[TreeWriter]:
        # A worker that was given up for dead may still write it, with the same events.
        return tree_file(self.path, self.schemas, self.record, overwrite=True)

    def from_earlier_attempt(self) -> tuple[dict[str, Any], dict[str, Any]] | None:
        """Its record and results, unless it is missing, damaged, or left out corrupt entries."""
        if self.path.exists():
            with suppress(InputError), closing(TreeFile(Input(str(self.path)))) as file:
                record = file.record or {}
                if (
                    all(record.get(key) == self.record[key] for key in _PLACE)
                    and not record["corrupt"]
                ):
                    deque(verified_events(file), maxlen=0)
                    return record, exact_results(self.path)
        return None


def latest_attempt(folder: Path) -> dict[str, Any] | None:
    """The record of the last run into a folder, finished or not."""
    found = next(filter(Path.is_file, (folder / _UNFINISHED, folder / MANIFEST)), None)
    return load_manifest(found) if found else None


class DatasetSink:
    """An earlier dataset in the folder stays whole until the new manifest replaces its own."""

    def __init__(self, path: Path, overwrite: bool, resume: bool, inputs: Sequence[str]) -> None:
        self.path, self._resume, self._overwrite = path, resume, overwrite
        require_writable(path)
        if path.resolve() in {Path(os.path.realpath(given)).parent for given in inputs}:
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
            if "shard" in record:
                self._refuse_other_shard(record["shard"])
            earlier = latest_attempt(self.path) if self._resume else None
            if earlier:
                self._require_same_run(earlier)
                division = Division(**earlier["division"])
            self._token = earlier["token"] if earlier else secrets.token_hex(4)
            self._manifest |= {"token": self._token, "division": asdict(division)}
            try:
                self._publish(_UNFINISHED)
                yield division
                if not self._parts:  # so that an empty dataset still has its branches
                    with self.new_part({"inputs": [], "entries": []}).open():
                        pass
                self._manifest["parts"] = self._parts
                self._publish(MANIFEST)
            except BaseException as error:
                self._abandon(error, keep=bool(earlier), with_folder=is_new)
                raise
            self._remove(lambda name, token: token != self._token or name.startswith("."))
            (self.path / _UNFINISHED).unlink()

    def new_part(self, origin: dict[str, Any]) -> Part:
        """`origin` has the part's own `inputs` and `entries`."""
        number = len(self._parts)
        self._parts.append({"file": (name := f"part-{number:05d}-{self._token}.root")})
        place = {"token": self._token, "part": number}
        return Part(self.path / name, self._schemas, self._record | origin | place)

    def conclude(self, outcome: dict[str, Any], results: Mapping[str, Any]) -> None:
        self._manifest |= outcome | {"results": {}}
        if results:
            name = self._manifest["results_file"] = f"results-{self._token}.root"
            with root_file(self.path / name, overwrite=True) as file:
                self._manifest["results"] = store_results(file, results)

    def _publish(self, name: str) -> None:
        with published(self.path / name, overwrite=True) as temporary:
            temporary.write_text(dump_record(self._manifest))

    def _require_same_run(self, earlier: dict[str, Any]) -> None:
        now = load_record(dump_record(self._manifest), "this run")
        keys = [key for key in (*now, "shard") if key != "created"]
        then, now = ({key: record.get(key) for key in keys} for record in (earlier, now))
        if found := first_difference(then, now):
            raise ConfigurationError(
                f"{self.path} was begun with a difference in {found}; repeat the first "
                "command, or start again with --overwrite in place of --resume"
            )

    def _refuse_other_shard(self, own: dict[str, int]) -> None:
        try:
            other = (latest_attempt(self.path) or {}).get("shard", own)
        except InputError:  # a damaged record may be overwritten
            return
        if other["of"] == own["of"] and other != own:
            raise ConfigurationError(
                f"{self.path} holds shard {other['index']}/{other['of']}; give each shard its own "
                "output, with its number in the name"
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
        # Hidden files are the lock, and what a job that was killed at its start left.
        names = {file.name for file in self.path.glob("[!.]*")}
        for name in names - {MANIFEST, _UNFINISHED}:
            if not _RUN_FILE.fullmatch(name):
                raise ConfigurationError(
                    f"{self.path} holds {name}, so it is not a dataset; choose an empty folder"
                )
        if names and not (self._overwrite or (self._resume and latest_attempt(self.path))):
            more = "complete it with --resume, " if _UNFINISHED in names else ""
            raise ConfigurationError(
                f"{self.path} exists; {more}choose another folder, or replace the dataset with "
                "--overwrite (overwrite=True)"
            )

    def _abandon(self, error: BaseException, keep: bool, with_folder: bool) -> None:
        self._remove(lambda name, token: token == self._token and name.startswith("."))
        whole = len(list(self.path.glob(f"part-*-{self._token}.root")))
        if whole or keep:
            error.add_note(f"{self.path} keeps {whole} whole parts; --resume does the rest")
            return
        (self.path / _UNFINISHED).unlink(missing_ok=True)
        if with_folder:
            (self.path / _LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                self.path.rmdir()

    def _remove(self, is_unwanted: Callable[[str, str], bool]) -> None:
        for file in list(self.path.iterdir()):
            if (match := _RUN_FILE.fullmatch(file.name)) and is_unwanted(file.name, match["token"]):
                file.unlink(missing_ok=True)

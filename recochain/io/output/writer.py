"""Writes chunks to a TTree that plain ROOT reads."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import uproot

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import ConfigurationError
from recochain.io.atomic import published
from recochain.io.output.checksum import Checksum
from recochain.io.results.store import store_exact, store_results
from recochain.io.stored import RECORD_KEY, TREE, branch_name, dump_record
from recochain.schema import Schemas

_BASKETS_BYTES = 3 * 2**20
_MOST_WAITING = 1000


def _field_names(fields: Iterable[str]) -> dict[str, str]:
    """Names that differ only in the characters that get replaced are numbered."""
    names = {field: field for field in fields}
    for field in [field for field in names if branch_name(field) != field]:
        base = branch_name(field)
        tries = chain([base], (f"{base}_{number}" for number in count(2)))
        names[field] = next(name for name in tries if name not in names.values())
    return names


def describe_collections(schemas: Schemas) -> dict[str, Any]:
    names = [*schemas, *(f"n{name}" for name, schema in schemas.items() if not schema.per_event)]
    fields = {name: list(_field_names(schema.fields).values()) for name, schema in schemas.items()}
    names += [f"{name}_{key}" for name in schemas for key in fields[name]]
    for name, times in Counter(map(branch_name, names)).items():
        if times > 1:
            raise ConfigurationError(f"two outputs would be written as {name}; rename one")
    return {
        branch_name(name): {"fields": fields[name], "tags": schema.tags}
        for name, schema in schemas.items()
    }


class TreeWriter:
    def __init__(self, file: Any, schemas: Schemas) -> None:
        self.seconds = 0.0
        self.outcome: dict[str, Any] = {}
        self.checksum = Checksum()
        self._file, self._schemas = file, schemas
        self._waiting: list[Chunk] = []
        self._waiting_bytes = 0
        fields = {branch_name(n): _field_names(s.fields) for n, s in schemas.items()}
        # mktree, since plain assignment would write an RNTuple.
        self._tree = file.mktree(
            TREE,
            {
                branch_name(n): Collection.empty(s).to_awkward().type.content
                for n, s in schemas.items()
            },
            counter_name=lambda collection: f"n{collection}",
            field_name=lambda collection, field: f"{collection}_{fields[collection][field]}",
        )

    def write(self, chunk: Chunk) -> None:
        """Small chunks wait for more, since each write makes baskets and small ones read slowly."""
        self._waiting.append(chunk)
        columns = (v for rows in chunk.collections.values() for v in rows.columns.values())
        self._waiting_bytes += sum(values.nbytes for values in columns)
        if self._waiting_bytes >= _BASKETS_BYTES or len(self._waiting) >= _MOST_WAITING:
            self.flush()

    def flush(self) -> None:
        started = time.perf_counter()
        if self._waiting and len(chunk := Chunk.concatenate(self._waiting)):
            arrays = {branch_name(n): rows.to_awkward() for n, rows in chunk.collections.items()}
            self._tree.extend(arrays)
            self.checksum.add(chunk.only(self._schemas))
        self._waiting, self._waiting_bytes = [], 0
        self.seconds += time.perf_counter() - started

    def conclude(
        self, outcome: dict[str, Any], results: Mapping[str, Any], is_part: bool = False
    ) -> None:
        self.outcome = outcome
        if is_part:  # with no histograms, which hadd would count beside the dataset's own
            store_exact(self._file, results)
        else:
            self.outcome = outcome | {"results": store_results(self._file, results)}


@contextmanager
def root_file(path: Path, overwrite: bool) -> Iterator[Any]:
    with (
        published(path, overwrite) as temporary,
        temporary.open("w+b") as stream,
        uproot.recreate(stream, compression=uproot.ZSTD(1)) as file,
    ):
        yield file


@contextmanager
def tree_file(
    path: Path, schemas: Schemas, record: dict[str, Any], overwrite: bool
) -> Iterator[TreeWriter]:
    collections = describe_collections(schemas)
    with root_file(path, overwrite) as file:
        writer = TreeWriter(file, schemas)
        yield writer
        writer.flush()
        started = time.perf_counter()
        content = {"collections": collections, "checksum": writer.checksum.value}
        file[RECORD_KEY] = dump_record(record | writer.outcome | content)
    writer.seconds += time.perf_counter() - started

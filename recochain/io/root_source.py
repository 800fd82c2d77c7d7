"""Events from ROOT files and tables."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

from recochain.chunk import Chunk
from recochain.errors import ConfigurationError, InputError, choices
from recochain.io.files import open_file
from recochain.io.friends import Piece, friend_layout, pair_up
from recochain.io.inputs import expand, paths_of
from recochain.io.reader import Block, Reader
from recochain.io.translator import Translator
from recochain.io.tree_file import EventFile, reading
from recochain.schema import Need, Schema, Schemas
from recochain.source import SAMPLE_EVENTS, Source, Span

# Large enough to hide the cost of a chunk, small enough to stay in the processor's cache.
_CHUNK_BYTES = 4 * 2**20
_CHUNK_EVENTS = 4096
_FLAT_CHUNK_EVENTS = 65536


@dataclass(frozen=True)
class _Surveyed:
    n_events: int
    chunk_events: int
    edges: Sequence[int]
    record: dict[str, Any]


class RootSource(Source):
    """TTrees, RNTuples, or CSV or Parquet tables, one after another.

    `files` and `friends` are paths, globs, URLs, datasets, `.list` files or lists of these.
    Friends join by entry number. `mapping` has
    `{"Collection": "branch"}` and `{"Collection.field": "leaf"}` items. `readers` are readers
    with options other than their defaults.
    """

    def __init__(
        self,
        files: Any,
        *,
        tree: str | None = None,
        friends: Any = (),
        mapping: Mapping[str, str] | None = None,
        readers: Sequence[Reader] = (),
    ) -> None:
        self.inputs, self.friends = expand(files, tree), expand(friends)
        self.mapping, self.readers = dict(mapping or {}), tuple(readers)
        if not self.inputs:
            raise InputError("there are no input files; name at least one")
        self._needs: dict[str, Need] = {}
        self._optional_in_first: dict[str, set[str]] = {}
        self._surveyed: list[_Surveyed] = []
        self._used_readers: list[Reader] = []
        self._open: tuple[int, list[EventFile], Translator] | None = None

    def locate(self, collection: str, need: Need) -> None:
        self._needs[collection] = need
        if self._open:
            self._open[2].locate(collection, need)

    def schema(self, collection: str) -> Schema | None:
        translator = self._opened(0)[1]
        with reading(translator.name):
            found = translator.get(collection)
        return found.schema if found and found.columns else None

    def readers_of(self, collection: str) -> list[Reader]:
        """Those that translate it in the first file."""
        self.schema(collection)
        return [r for r in self._opened(0)[1].used_readers if r.collection == collection][-1:]

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        return self._opened(0)[1].explain_missing(collection, fields)

    def survey(self, wanted: Schemas) -> Iterator[Span]:
        self._refuse_unused_options(wanted)
        self._surveyed, self._optional_in_first = [], {}
        for index, given in enumerate(self.inputs):
            files, translator = self._opened(index)
            with reading(given.name):
                self._require(translator, wanted)
                self._surveyed.append(_survey(files, translator, wanted))
            # A flat tree has a row per entry, so its sample needs more entries.
            is_flat = self._surveyed[-1].chunk_events > _CHUNK_EVENTS
            size = 32 * SAMPLE_EVENTS if is_flat else SAMPLE_EVENTS
            yield Span(index, given.name, 0, min(size, files[0].n_events))

    def n_events(self) -> int:
        return sum(file.n_events for file in self._surveyed)

    def spans(self, chunk_events: int | None) -> Iterator[Span]:
        for index, (given, file) in enumerate(zip(self.inputs, self._surveyed, strict=True)):
            if chunk_events:
                cuts = [*range(0, file.n_events, chunk_events), file.n_events]
            else:
                cuts = _cuts_along(file.edges, file.chunk_events)
            edges = set(file.edges)
            for start, stop in pairwise(cuts):
                yield Span(index, given.name, start, stop, stop in edges)

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        translator, block = self._opened(span.input)[1], Block(span.start, span.stop)
        translator.conform(wanted)
        collections = {}
        with reading(span):
            for name, schema in wanted.items():
                translation = translator.get(name)
                assert translation is not None
                collections[name] = translation.read(block, schema)
        return Chunk(collections)

    def provenance(self) -> dict[str, Any]:
        return {
            "inputs": [file.record for file in self._surveyed],
            "mapping": self.mapping,
            "readers": {type(reader).__name__: dict(reader) for reader in self._used_readers},
        }

    def paths(self) -> list[str]:
        return paths_of([*self.inputs, *self.friends])

    def notes(self) -> list[str]:
        identities = Counter((file.record["uuid"], file.record["tree"]) for file in self._surveyed)
        repeats = len(self._surveyed) - len(identities)
        return [f"{repeats} input files repeat another, and so do their events"] if repeats else []

    def close(self) -> None:
        for file in self._open[1] if self._open else ():
            file.close()
        self._open = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_open": None}

    @cached_property
    def _friend_pieces(self) -> list[list[list[Piece]]]:
        return pair_up(self.inputs, self.friends)

    def _opened(self, index: int) -> tuple[list[EventFile], Translator]:
        if self._open is None or self._open[0] != index:
            self.close()
            main = open_file(self.inputs[index])
            files, layout = [main], main.layout
            for pieces in self._friend_pieces[index]:
                opened = [open_file(piece.file) for piece in pieces]
                files, layout = files + opened, layout.joined(friend_layout(main, opened, pieces))
            translator = Translator(main.name, layout, main.identity, self.mapping, self.readers)
            for collection, need in self._needs.items():
                translator.locate(collection, need)
            self._open = index, files, translator
        return self._open[1:]

    def _refuse_unused_options(self, wanted: Schemas) -> None:
        known = [*wanted, *(f"{name}.{key}" for name in wanted for key in wanted[name].fields)]
        for key in self.mapping.keys() - set(known):
            raise ConfigurationError(
                f"--map {key}: the chain does not read it; {choices(key, known)}"
            )
        translator = self._opened(0)[1]
        self._used_readers = [r for r in translator.used_readers if r.collection in wanted]
        for reader in self.readers:
            if reader not in self._used_readers:
                raise ConfigurationError(
                    f"the {type(reader).__name__} reader is not used on {translator.name}, so its "
                    "options would have no effect; leave them out"
                )

    def _require(self, translator: Translator, wanted: Schemas) -> None:
        translator.conform(wanted)
        for name, schema in wanted.items():
            found = translator.get(name)
            lacking = [key for key in schema.fields if not found or key not in found.columns]
            if found is None or lacking:
                raise InputError(
                    f"{name} is needed, but {translator.explain_missing(name, lacking)}"
                )
            optional = found.columns.keys() & self._needs.get(name, Need()).optional
            for key in optional - self._optional_in_first.setdefault(name, optional):
                raise InputError(
                    f"{translator.name} has {name}.{key}, which {self.inputs[0].name} lacks, so it "
                    "would be ignored; give all the files the same columns"
                )
            here = found.schema.only(schema.fields)
            differing = [key for key in schema.fields if here.fields[key] != schema.fields[key]]
            differing += [
                key
                for key in {*here.tags, *schema.tags}
                if here.tags.get(key) != schema.tags.get(key)
            ]
            if here != schema:
                raise InputError(
                    f"{name} in {translator.name} differs from that in {self.inputs[0].name} "
                    f"in {' and '.join(differing) or 'shape'}; run the files separately"
                )


def as_source(inputs: Any) -> Source:
    return inputs if isinstance(inputs, Source) else RootSource(inputs)


def _survey(files: list[EventFile], translator: Translator, wanted: Schemas) -> _Surveyed:
    main, *friends = files
    sizes = {
        leaf: leaf.n_bytes
        for name, schema in wanted.items()
        if (translation := translator.get(name))
        for key in schema.fields
        for leaf in translation.columns[key].leaves
    }
    is_flat = bool(sizes) and not any(leaf.is_list for leaf in sizes)
    most = _FLAT_CHUNK_EVENTS if is_flat and len(wanted) > 1 else _CHUNK_EVENTS
    chunk_events = min(max(_CHUNK_BYTES * main.n_events // max(sum(sizes.values()), 1), 1), most)
    edges = max(sizes, key=sizes.__getitem__).edges if sizes else [0, main.n_events]
    record = _describe(main) | ({"friends": list(map(_describe, friends))} if friends else {})
    return _Surveyed(main.n_events, chunk_events, edges, record)


def _describe(file: EventFile) -> dict[str, Any]:
    record = {"path": file.name, "tree": file.tree_name, "uuid": file.uuid, "events": file.n_events}
    record["collections"] = list(file.layout.groups)
    if file.record:
        record["made_by"] = {key: file.record[key] for key in ("created", "seed", "chain")}
    return record


def _cuts_along(edges: Sequence[int], size: int) -> list[int]:
    """Chunk boundaries about `size` apart, on a block's edge wherever one is near."""
    cuts = [0]
    while cuts[-1] < edges[-1]:
        target = min(cuts[-1] + size, edges[-1])
        after = bisect_left(edges, target)
        nearest = min(edges[max(after - 1, 0) : after + 1], key=lambda edge: abs(edge - target))
        is_near = nearest > cuts[-1] and abs(nearest - target) <= 2 * size // 3
        cuts.append(nearest if is_near else target)
    return cuts

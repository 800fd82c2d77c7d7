"""Events from ROOT files and tables."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from recochain.chunk import Chunk
from recochain.errors import ConfigurationError, InputError, choices
from recochain.io.event_file import EventFile, reading
from recochain.io.file_source import FileSource
from recochain.io.files import open_file
from recochain.io.friends import Piece, friend_layout, pair_up
from recochain.io.inputs import expand, paths_of
from recochain.io.reader import Block, Reader
from recochain.io.translator import Translator
from recochain.schema import Need, Schema, Schemas
from recochain.source import SAMPLE_EVENTS, Source, Span, Surveyed

# Large enough to hide the cost of a chunk, small enough to stay in the processor's cache.
_CHUNK_BYTES = 4 * 2**20
_CHUNK_EVENTS = 4096
_FLAT_CHUNK_EVENTS = 65536


class RootSource(FileSource):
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
        super().__init__(files, tree)
        self.friends, self.mapping = expand(friends), dict(mapping or {})
        self.readers = tuple(readers)
        self._needs: dict[str, Need] = {}
        self._optional_in_first: dict[str, set[str]] = {}
        self._used_readers: list[Reader] = []
        self._open: tuple[int, list[EventFile], Translator] | None = None

    def locate(self, collection: str, need: Need) -> None:
        self._needs[collection] = need
        if self._open:
            self._open[2].locate(collection, need)

    def schema(self, collection: str) -> Schema | None:
        translator = self._leading_translator
        with reading(translator.name):
            found = translator.get(collection)
        return found.schema if found and found.columns else None

    def readers_of(self, collection: str) -> list[Reader]:
        """Those that translate it in the first file."""
        self.schema(collection)
        return [r for r in self._leading_translator.used_readers if r.collection == collection][-1:]

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        return self._leading_translator.explain_missing(collection, fields)

    def prepare(self, wanted: Schemas) -> None:
        self._refuse_unused_options(wanted)
        self._optional_in_first = {}
        with reading(self.leading.name):
            self._require(self._leading_translator, wanted)

    def survey(self, index: int, wanted: Schemas, count: bool = False) -> Surveyed:
        files, translator = self._opened(index)
        with reading(translator.name):
            self._require(translator, wanted)
            return _survey(index, files, translator, wanted)

    def spans(self, surveyed: Surveyed, chunk_events: int | None) -> Iterator[Span]:
        if chunk_events:
            assert surveyed.n_events is not None
            cuts = [*range(0, surveyed.n_events, chunk_events), surveyed.n_events]
        else:
            cuts = _cuts_along(surveyed.edges, surveyed.chunk_events)
        edges, uuid = set(surveyed.edges), surveyed.record["uuid"]
        for start, stop in pairwise(cuts):
            yield Span(surveyed.input, surveyed.name, start, stop, stop in edges, uuid)

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        (main, *_), translator = self._opened(span.input)
        if span.uuid not in (None, main.uuid):
            raise InputError(f"{span.name} was replaced during the run; start again")
        block = Block(span.start, span.stop)
        translator.conform(wanted)
        collections = {}
        with reading(span):
            for name, schema in wanted.items():
                translation = translator.get(name)
                assert translation is not None
                collections[name] = translation.read(block, schema)
        return Chunk(collections)

    def provenance(self) -> dict[str, Any]:
        readers = {type(reader).__name__: dict(reader) for reader in self._used_readers}
        return {"mapping": self.mapping, "readers": readers}

    def paths(self) -> list[str]:
        return paths_of([*self.inputs, *self.friends])

    def close(self) -> None:
        for file in self._open[1] if self._open else ():
            file.close()
        self._open = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_open": None}

    @property
    def _leading_translator(self) -> Translator:
        return self._opened(self._leading)[1]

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
        translator = self._leading_translator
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
                    f"{translator.name} has {name}.{key}, which {self.leading.name} lacks, so it "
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
                    f"{name} in {translator.name} differs from that in {self.leading.name} "
                    f"in {' and '.join(differing) or 'shape'}; run the files separately"
                )


def as_source(inputs: Any) -> Source:
    return inputs if isinstance(inputs, Source) else RootSource(inputs)


def _survey(
    index: int, files: list[EventFile], translator: Translator, wanted: Schemas
) -> Surveyed:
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
    # A flat tree has a row per entry, so its sample needs more entries.
    sample = min(SAMPLE_EVENTS * (32 if chunk_events > _CHUNK_EVENTS else 1), main.n_events)
    return Surveyed(index, main.name, main.n_events, record, sample, chunk_events, edges)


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

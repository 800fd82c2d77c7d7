"""Generator files as a source of events."""

import hashlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import fsspec
import numpy as np
from pydantic import field_validator

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import ConfigurationError, CorruptInput, InputError, choices, listing
from recochain.generators import fields
from recochain.generators.batch import Batch
from recochain.generators.cursor import Cursor, entries_of, within
from recochain.generators.formats import osc1997a, oscar2013, table, trees, urqmd
from recochain.generators.formats.lines import open_lines
from recochain.generators.identity import RunningIdentity
from recochain.generators.particles import standard_particles
from recochain.io.file_source import FileSource
from recochain.io.inputs import Input
from recochain.nuclei import nucleon_numbers
from recochain.parameters import Parameters, parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.source import SAMPLE_EVENTS, Span, Surveyed

_TEXT_FORMATS = (urqmd, oscar2013, osc1997a)
_MAPPABLE = [
    "Particle",
    *(f"Particle.{name}" for name in (*fields.PARTICLE, *fields.OPTIONAL_PARTICLE, "A", "Z")),
    *(f"{EVENT}.{name}" for name in ("number", *fields.HEADER_DEFAULTS)),
]


class GeneratorOptions(Parameters):
    frame: str | None = parameter(None, "lab or cm, for a file that does not say")
    beam_energy: float | None = parameter(None, "GeV per nucleon, likewise", gt=0)
    unit: Literal["GeV", "MeV"] = parameter("GeV", "of a table's momenta and masses")
    per_nucleon: bool = parameter(False, "a table's momenta are per nucleon")

    @field_validator("frame")
    @classmethod
    def _is_a_frame(cls, name: str | None) -> str | None:
        if name is not None and frames.frame_named(name) == frames.UNKNOWN:
            raise ValueError("use lab (the target's frame), cm (nucleon-nucleon) or projectile")
        return name and frames.frame_named(name)


@dataclass(frozen=True)
class _LoadedSpan(Span):
    """A file that was not counted is read once, in order, and its spans carry their events."""

    events: Chunk = field(kw_only=True, repr=False)


class GeneratorSource(FileSource):
    """Streams `Event` and `Particle` from generator files, in the files' own frame.

    `mapping` names a table's or a tree's columns. The options are `frame`, `beam_energy`, `unit`
    and `per_nucleon`.
    """

    part_events = 20_000

    def __init__(
        self,
        files: Any,
        *,
        tree: str | None = None,
        mapping: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(files, tree)
        self.mapping, self.options = dict(mapping or {}), GeneratorOptions(**options)
        self._cursor: Cursor | None = None
        for key in self.mapping.keys() - set(_MAPPABLE):
            raise ConfigurationError(
                f"--map {key}: there is no such field; {choices(key, _MAPPABLE)}"
            )

    def schema(self, collection: str) -> Schema | None:
        return self._schemas.get(collection)

    def explain_missing(self, collection: str, lacking: Sequence[str]) -> str:
        if collection not in self._schemas:
            return (
                f"a generator file has only {listing(self._schemas)}; simulate the detector first"
            )
        return f"{self.leading.name} has no {' or '.join(lacking)}"

    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        given = self.inputs[index]
        self.close()
        self._cursor = Cursor(index, self._chunks(given))
        first = self._cursor.current or Chunk.empty(self._schemas)
        head = hashlib.sha256(first[EVENT]["uid"].tobytes()).hexdigest()[:16]
        record = {"path": given.name, "first_events": head, **_file_state(given.name)}
        n_events = sum(map(len, self._chunks(given))) if count else None
        sample = min(len(first), SAMPLE_EVENTS)
        return Surveyed(index, given.name, n_events, record, sample, max(len(first), 1))

    @cached_property
    def largest_nucleus(self) -> int:
        """The highest mass number among the first events."""
        return int(nucleon_numbers(self._first(self.leading)["Particle"]["pdg"]).max(initial=0))

    def spans(self, surveyed: Surveyed, chunk_events: int | None) -> Iterator[Span]:
        if surveyed.n_events is not None:
            yield from surveyed.even_spans(chunk_events)
            return
        for chunk in self._chunks(self.inputs[surveyed.input]):
            size = chunk_events or len(chunk)
            for start in range(0, len(chunk), size):
                events = chunk.slice(start, min(start + size, len(chunk)))
                first, last = entries_of(events)
                yield _LoadedSpan(surveyed.input, surveyed.name, first, last, events=events)

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        if isinstance(span, _LoadedSpan):
            return within(span.events, span).only(wanted)
        if self._cursor is None or not self._cursor.reaches(span):
            self.close()
            self._cursor = Cursor(span.input, self._chunks(self.inputs[span.input]))
        return self._cursor.read(span).only(wanted)

    def provenance(self) -> dict[str, Any]:
        return {"mapping": self.mapping, "readers": {"GeneratorSource": dict(self.options)}}

    def close(self) -> None:
        if self._cursor:
            self._cursor.chunks.close()
        self._cursor = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_cursor": None}

    @cached_property
    def _schemas(self) -> dict[str, Schema]:
        with closing(self._batches(self.leading)) as batches:
            first = next(batches, None)
        has = set(first.particles.columns) if first else set()
        if has >= {*"xyz"}:
            has.add("t")
        optional = {name: kind for name, kind in fields.OPTIONAL_PARTICLE.items() if name in has}
        frame = self._frame_of(first.frame if first else frames.UNKNOWN, self.leading)
        particles = Schema(fields.PARTICLE | optional, tags={"frame": frame})
        return {EVENT: fields.HEADER, "Particle": particles}

    def _first(self, given: Input) -> Chunk:
        with closing(self._chunks(given)) as chunks:
            return next(chunks, None) or Chunk.empty(self._schemas)

    def _frame_of(self, stated: str, given: Input) -> str:
        if stated != frames.UNKNOWN and self.options.frame not in (None, stated):
            raise InputError(
                f"{given.name} says that it is in the {stated} frame; leave --frame out"
            )
        return self.options.frame or stated

    def _batches(self, given: Input) -> Generator[Batch, None, None]:
        try:
            yield from self._parsed(given)
        except InputError as error:  # in text, nothing tells damage from another format
            raise CorruptInput(str(error)) from error

    def _parsed(self, given: Input) -> Generator[Batch, None, None]:
        has_units = self.options.unit != "GeV" or self.options.per_nucleon
        if given.name.lower().endswith(".root"):
            yield from trees.read(given, self.mapping, has_units)
            return
        with open_lines(given.name) as lines:
            first_line = lines.peek()
            if first_line is None:
                raise InputError(f"{given.name} is empty; check that the generator ran")
            known = next((kind for kind in _TEXT_FORMATS if kind.recognises(first_line)), None)
            if known and (self.mapping or has_units):
                raise ConfigurationError(
                    f"{given.name} has a fixed format, so --map, --unit and --per-nucleon do not "
                    "apply; leave them out"
                )
            yield from known.read(lines) if known else table.read(lines, self.mapping)

    def _chunks(self, given: Input) -> Generator[Chunk, None, None]:
        schema, entry, identity = self._schemas["Particle"], 0, RunningIdentity()
        for batch in self._batches(given):
            if self._frame_of(batch.frame, given) != schema.tags["frame"]:
                raise InputError(
                    f"{given.name} has events in the {batch.frame} frame, after events in the "
                    f"{schema.tags['frame']} frame; run them separately"
                )
            scale = 1e-3 if self.options.unit == "MeV" else 1.0
            try:
                particles = standard_particles(
                    batch.particles, schema, scale, self.options.per_nucleon
                )
            except InputError as error:
                raise InputError(f"{given.name}: {error}") from None
            entries = entry + np.arange(particles.n_events)
            values = {**fields.HEADER_DEFAULTS, "number": entries, **batch.header, "entry": entries}
            values["uid"] = (
                batch.header["uid"] if "uid" in batch.header else identity.next(particles)
            )
            header = Collection(fields.typed(values, fields.HEADER, len(entries)))
            if self.options.beam_energy:
                energies = frames.beam_energies(header, self.options.beam_energy)
                header = Collection(header.columns | {"beam_energy": energies.astype(np.float32)})
            entry += len(entries)
            if len(entries):
                yield Chunk({EVENT: header, "Particle": particles})


def _file_state(path: str) -> dict[str, Any]:
    """What shows a change further into a file, without reading it all."""
    system, location = fsspec.core.url_to_fs(path)
    facts = system.info(location)
    return {"bytes": facts["size"], "modified": facts.get("mtime")}

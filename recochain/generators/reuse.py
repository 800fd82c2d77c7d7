"""Uses each of a slow generator's events several times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from recochain import random
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import ConfigurationError
from recochain.schema import EVENT, Schema, Schemas
from recochain.source import Source, Span, Surveyed

_CHUNK_EVENTS = 100
_MOST_TIMES = 10_000
_ROTATED = (("px", "py"), ("x", "y"))


@dataclass(frozen=True)
class _ReusedSpan(Span):
    original: Span = field(kw_only=True, repr=False)


class ReusedSource(Source):
    """Yields each event of a generator's source so many times in a row, turned about the beam by
    a fresh angle.

    Each use has its own `uid`, which depends on the seed, and so its own random numbers in every
    task. `Event.generator_uid` is the original's: split samples by it.
    """

    part_events: ClassVar[int] = 2000

    def __init__(self, source: Source, times: int, seed: int) -> None:
        if not isinstance(times, int | np.integer) or not 1 <= times <= _MOST_TIMES:
            raise ConfigurationError(f"reuse={times!r}: give a number from 1 to {_MOST_TIMES:,}")
        self.source, self.times, self.seed = source, int(times), seed

    def schema(self, collection: str) -> Schema | None:
        schema = self.source.schema(collection)
        if schema is None or collection != EVENT:
            return schema
        return replace(schema, fields={**schema.fields, "generator_uid": "uint64"})

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        return self.source.explain_missing(collection, fields)

    def names(self) -> list[str]:
        return self.source.names()

    def prepare(self, wanted: Schemas) -> None:
        self.source.prepare(self._whole(wanted))

    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        surveyed = self.source.survey(index, self._whole(wanted), count)
        return replace(surveyed, n_events=surveyed.n_events and surveyed.n_events * self.times)

    def spans(self, surveyed: Surveyed, chunk_events: int | None) -> Iterator[Span]:
        # All uses of an event are in one span, so that it is generated once.
        size = max((chunk_events or _CHUNK_EVENTS) // self.times, 1)
        originals = replace(
            surveyed, n_events=surveyed.n_events and surveyed.n_events // self.times
        )
        return map(self._reused, self.source.spans(originals, size))

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        original = span.original if isinstance(span, _ReusedSpan) else span
        first, last = span.start // self.times, -(-span.stop // self.times)
        originals = replace(original, start=first, stop=last)
        entries = np.arange(span.start, span.stop)
        chunk = self.source.read(originals, self._whole(wanted)).take(entries // self.times - first)
        header, use = dict(chunk[EVENT].columns), entries % self.times
        header["generator_uid"] = header["uid"]
        header["uid"] = random.keys(header["uid"] ^ random.keys(use, "use"), "reuse", self.seed)
        header["entry"] = header["entry"] * self.times + use
        angle = 2 * np.pi * random.to_uniform(random.keys(header["uid"], "rotation"))
        if "reaction_plane" in header:
            plane = header["reaction_plane"]
            header["reaction_plane"] = ((plane + angle) % (2 * np.pi)).astype(plane.dtype)
        turned = {name: _turned(chunk[name], angle) for name in wanted.keys() - {EVENT}}
        return Chunk({EVENT: Collection(header), **turned}).only(wanted)

    def provenance(self) -> dict[str, Any]:
        record = self.source.provenance()
        readers = {**record.get("readers", {}), "ReusedSource": {"times": self.times}}
        return record | {"readers": readers}

    def paths(self) -> list[str]:
        return self.source.paths()

    def close(self) -> None:
        self.source.close()

    def _reused(self, span: Span) -> _ReusedSpan:
        start, stop = span.start * self.times, span.stop * self.times
        return _ReusedSpan(span.input, span.name, start, stop, span.ends_block, original=span)

    def _whole(self, wanted: Schemas) -> dict[str, Schema]:
        """With all their fields, since x cannot be turned without y."""
        return {name: schema for name in wanted if (schema := self.source.schema(name))}


def _turned(rows: Collection, angles: np.ndarray) -> Collection:
    cosine, sine = np.cos(angles)[rows.event_index], np.sin(angles)[rows.event_index]
    columns = dict(rows.columns)
    for x, y in _ROTATED:
        if x in rows and y in rows:
            columns[x] = (cosine * rows[x] - sine * rows[y]).astype(rows[x].dtype)
            columns[y] = (sine * rows[x] + cosine * rows[y]).astype(rows[y].dtype)
    return rows.with_columns(columns)

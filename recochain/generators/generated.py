"""What the sources that make their own collisions share."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from recochain import random
from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.generators import fields
from recochain.nuclei import ion_code, nucleus_named
from recochain.parameters import Parameters, parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.source import Source, Span, Surveyed

# An event's own fields of `Event`, and its columns of `Particle`.
Collision = tuple[Mapping[str, float], Mapping[str, np.ndarray]]


class GeneratedSource(Parameters, Source):
    """Each event depends on the seed, the settings and its own index alone."""

    label: ClassVar[str]
    schemas: ClassVar[Schemas]
    chunk_events: ClassVar[int]

    events: int = parameter(help="number of collisions", ge=0, le=10**10)
    seed: int = parameter(help="two samples differ only if their seeds or settings do")
    projectile: str
    target: str

    @property
    @abstractmethod
    def b_limits(self) -> tuple[float, float]:
        """The range of impact parameters, in fm."""

    @property
    @abstractmethod
    def _physics(self) -> tuple[object, ...]:
        """The settings that enter the uids, beside the seed and the beams."""

    @abstractmethod
    def _collide(self, uid: int) -> Collision: ...

    def schema(self, collection: str) -> Schema | None:  # type: ignore[override]
        return self.schemas.get(collection)

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        if collection in self.schemas:
            return f"{self.label} gives no {' or '.join(fields)}"
        return f"{self.label} makes only Event and Particle; add the task that makes it"

    def names(self) -> list[str]:
        return [self.label]

    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        record = {"path": self.label, **dict(self), "b_range": self.b_limits}
        # With no sample: its events are sound, and too dear to make twice.
        return Surveyed(0, self.label, self.events, record, chunk_events=self.chunk_events)

    def read(self, span: Span, wanted: Schemas) -> Chunk:
        entries = np.arange(span.start, span.stop)
        uids = random.keys(entries, self.label, self.seed, self._beams, *self._physics)
        headers, tables = zip(*map(self._collide, uids.tolist()), strict=True)
        header = {
            **fields.HEADER_DEFAULTS,
            **{"uid": uids, "entry": entries, "number": entries},
            **dict(zip(("projectile", "target"), self._beams, strict=True)),
            **{name: np.array([each[name] for each in headers]) for name in headers[0]},
        }
        columns = {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}
        offsets = offsets_from([len(each["pdg"]) for each in tables])
        particles = fields.typed(columns | {"primary": True}, self.schemas["Particle"], offsets[-1])
        events = {
            EVENT: Collection(fields.typed(header, self.schemas[EVENT], len(entries))),
            "Particle": Collection(particles, offsets),
        }
        return Chunk(events).only(wanted)

    @cached_property
    def _beams(self) -> tuple[int, ...]:
        return tuple(int(ion_code(*nucleus_named(n))) for n in (self.projectile, self.target))

"""Where events come from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from recochain.chunk import Chunk
from recochain.schema import Need, Schema, Schemas

SAMPLE_EVENTS = 512


@dataclass(frozen=True)
class Span:
    """Entries `start` to `stop` of one input: the address of a chunk."""

    input: int
    name: str
    start: int
    stop: int
    # False when the next span continues in the same compressed block, so is best read here too.
    ends_block: bool = True
    # The input's, when it was surveyed.
    uuid: str | None = None

    def __len__(self) -> int:
        return self.stop - self.start

    def __str__(self) -> str:
        return f"{self.name}, entries {self.start}:{self.stop}"


@dataclass(frozen=True)
class Surveyed:
    """What is known of one input before it is read. `record` goes into the provenance."""

    input: int
    name: str
    n_events: int | None
    record: dict[str, Any]
    sample_events: int = 0
    chunk_events: int = 1
    # Where its compressed blocks start, and the last one ends.
    edges: Sequence[int] = ()

    def even_spans(self, chunk_events: int | None) -> Iterator[Span]:
        assert self.n_events is not None
        size = chunk_events or self.chunk_events
        for start in range(0, self.n_events, size):
            yield Span(self.input, self.name, start, min(start + size, self.n_events))


class Source(ABC):
    """A picklable description of events. Workers survey its inputs and read its spans."""

    # About how many events go into one part of a dataset, and so may be lost when a job is killed.
    part_events: ClassVar[int] = 100_000

    @abstractmethod
    def names(self) -> list[str]:
        """One for each input, without opening any."""

    def start_at_sound_input(self) -> None:  # noqa: B027
        """Before `schema`: let the first input that is not corrupt stand for all."""

    def locate(self, collection: str, need: Need) -> None:  # noqa: B027
        """Before `schema`: all that the tasks name, which a source may find under those names."""

    @abstractmethod
    def schema(self, collection: str) -> Schema | None:
        """What the source has of a collection, or None. Every source has `Event`."""

    @abstractmethod
    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        """Why a collection, or these fields of it, cannot be read, and what to do."""

    def prepare(self, wanted: Schemas) -> None:  # noqa: B027
        """Once, before the methods below, and before the source goes to any worker."""

    @abstractmethod
    def survey(self, index: int, wanted: Schemas, count: bool) -> Surveyed:
        """Make sure that one input can deliver `wanted`. With `count`, find its number of events
        even if that means reading it."""

    def spans(self, surveyed: Surveyed, chunk_events: int | None) -> Iterator[Span]:
        """Cover an input's events in order. Without a size, the source picks one."""
        return surveyed.even_spans(chunk_events)

    @abstractmethod
    def read(self, span: Span, wanted: Schemas) -> Chunk:
        """The wanted fields of a span's events."""

    def provenance(self) -> dict[str, Any]:
        """A JSON-ready record of how the inputs are read."""
        return {}

    def paths(self) -> list[str]:
        """The files that are read, which an output must not replace."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release open files. The source opens them again when it needs to."""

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

    def __len__(self) -> int:
        return self.stop - self.start

    def __str__(self) -> str:
        return f"{self.name}, entries {self.start}:{self.stop}"


class Source(ABC):
    """A picklable description of events. Each worker reads the spans that it is given."""

    # About how many events go into one part of a dataset, and so may be lost when a job is killed.
    part_events: ClassVar[int] = 100_000

    def locate(self, collection: str, need: Need) -> None:  # noqa: B027
        """Before `schema`: all that the tasks name, which a source may find under those names."""

    @abstractmethod
    def schema(self, collection: str) -> Schema | None:
        """What the source has of a collection, or None. Every source has `Event`."""

    @abstractmethod
    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        """Why a collection, or these fields of it, cannot be read, and what to do."""

    @abstractmethod
    def survey(self, wanted: Schemas) -> Iterator[Span]:
        """Make sure that each input can deliver `wanted`, and yield a sample span of each.

        It is run to its end before any of the methods below is called.
        """

    @abstractmethod
    def n_events(self) -> int | None:
        """The number of events, if that is known without reading them."""

    @abstractmethod
    def spans(self, chunk_events: int | None) -> Iterator[Span]:
        """Cover all the events in order. Without a size, the source picks one."""

    @abstractmethod
    def read(self, span: Span, wanted: Schemas) -> Chunk:
        """The wanted fields of a span's events."""

    @abstractmethod
    def provenance(self) -> dict[str, Any]:
        """A JSON-ready record of the inputs and of how they were read."""

    def paths(self) -> list[str]:
        """The files that are read, which an output must not replace."""
        return []

    def notes(self) -> list[str]:
        """Remarks for the summary."""
        return []

    def close(self) -> None:  # noqa: B027
        """Release open files. The source opens them again when it needs to."""

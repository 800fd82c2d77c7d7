"""Reads any span of a file that can only be parsed in order."""

from collections.abc import Generator

from recochain.chunk import Chunk
from recochain.errors import InputError
from recochain.schema import EVENT
from recochain.source import Span


class Cursor:
    """It only moves forward, so a worker that takes rising spans parses the file once."""

    def __init__(self, input: int, chunks: Generator[Chunk, None, None]) -> None:
        self.input, self.chunks = input, chunks
        self.current = next(chunks, None)

    def reaches(self, span: Span) -> bool:
        if span.input != self.input or self.current is None:
            return False
        return entries_of(self.current)[0] <= span.start

    def read(self, span: Span) -> Chunk:
        pieces = []
        while self.current is not None:
            stop = entries_of(self.current)[1]
            if stop > span.start:
                pieces.append(within(self.current, span))
            if stop >= span.stop:
                return Chunk.concatenate(pieces)
            self.current = next(self.chunks, None)
        raise InputError(f"{span.name} became shorter during the run; start again")


def entries_of(events: Chunk) -> tuple[int, int]:
    first = int(events[EVENT]["entry"][0])
    return first, first + len(events)


def within(events: Chunk, span: Span) -> Chunk:
    first, last = entries_of(events)
    return events.slice(max(span.start, first) - first, min(span.stop, last) - first)

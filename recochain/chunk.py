"""A range of events with all their collections: what a task is given."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Self, SupportsInt

import numpy as np

from recochain import random
from recochain.collection import Collection
from recochain.errors import listing
from recochain.schema import EVENT, Schemas


class Chunk:
    """`chunk["ETofHit"]` is a `Collection`; `len(chunk)` is the number of events."""

    def __init__(
        self, collections: Mapping[str, Collection], stream: tuple[object, ...] = ()
    ) -> None:
        self.collections = dict(collections)
        self.counters: Counter[str] = Counter()
        self._stream = stream
        self._draws = 0

    @classmethod
    def empty(cls, schemas: Schemas) -> Self:
        return cls({name: Collection.empty(schema) for name, schema in schemas.items()})

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        names = parts[0].collections
        return cls({name: Collection.concatenate([p[name] for p in parts]) for name in names})

    def __getitem__(self, name: str) -> Collection:
        try:
            return self.collections[name]
        except KeyError:
            raise KeyError(
                f"no collection '{name}' among those declared as input: {listing(self.collections)}"
            ) from None

    def __len__(self) -> int:
        return self[EVENT].n_events

    @property
    def run(self) -> int:
        """The run number. A task never gets a chunk that is empty or spans two runs."""
        return int(self[EVENT]["run"][0])

    def count(self, what: str, number: SupportsInt = 1) -> None:
        """Add to a counter that the summary shows under this task."""
        self.counters[what] += int(number)

    def random_keys(self) -> np.ndarray:
        """A key for each event's random stream. Each call gives new, independent streams."""
        self._draws += 1
        return random.keys(self[EVENT]["uid"], *self._stream, self._draws)

    def row_keys(self, rows: Collection) -> np.ndarray:
        """Like `random_keys`, for each row."""
        event = rows.event_index
        row = (np.arange(len(rows)) - rows.offsets[event] + 1).astype(np.uint64)
        return random.scramble(self.random_keys()[event] + row * random.STEP)

    def uniform(self, rows: Collection) -> np.ndarray:
        """A number from U(0, 1) for each row, the same however the events are chunked."""
        return random.to_uniform(self.row_keys(rows))

    def normal(self, rows: Collection) -> np.ndarray:
        """A number from N(0, 1) for each row, the same however the events are chunked."""
        return np.sqrt(-2 * np.log(self.uniform(rows))) * np.cos(2 * np.pi * self.uniform(rows))

    def only(self, schemas: Schemas, stream: tuple[object, ...] = ()) -> Self:
        chosen = {name: self[name].only(schema.fields) for name, schema in schemas.items()}
        return type(self)(chosen, stream)

    def take(self, events: np.ndarray) -> Self:
        return type(self)({name: rows.take(events) for name, rows in self.collections.items()})

    def slice(self, start: int, stop: int) -> Self:
        return type(self)({n: rows.slice(start, stop) for n, rows in self.collections.items()})

    def by_run(self) -> Iterator[Self]:
        changes = np.flatnonzero(np.diff(self[EVENT]["run"])) + 1
        for start, stop in pairwise([0, *changes, len(self)]):
            if stop > start:
                yield self.slice(start, stop)

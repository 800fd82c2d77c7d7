"""What every format's reader yields."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.collection import Collection, offsets_from
from recochain.errors import InputError
from recochain.frames import UNKNOWN

_BATCH_PARTICLES = 100_000
_BATCH_EVENTS = 4096


@dataclass(frozen=True)
class Batch:
    """Events with whatever `Event` and `Particle` fields their file has."""

    header: Mapping[str, Any]
    particles: Collection
    frame: str = UNKNOWN


@dataclass(frozen=True)
class TextEvent:
    """`rows` has one row of the file's columns for each particle, and starts at `line`."""

    header: dict[str, float]
    rows: np.ndarray
    line: int
    frame: str = UNKNOWN


def grouped(events: Iterable[TextEvent]) -> Iterator[list[TextEvent]]:
    """Lists of events of one layout. The events before a fault come before its error."""
    group: list[TextEvent] = []
    particles = 0
    try:
        for event in events:
            is_full = particles >= _BATCH_PARTICLES or len(group) >= _BATCH_EVENTS
            if group and (is_full or event.frame != group[0].frame):
                yield group
                group, particles = [], 0
            group.append(event)
            particles += len(event.rows)
    except InputError:
        if group:
            yield group
        raise
    if group:
        yield group


def batch_of(events: list[TextEvent], columns: Mapping[str, np.ndarray]) -> Batch:
    header = {name: np.array([e.header[name] for e in events]) for name in events[0].header}
    offsets = offsets_from([len(event.rows) for event in events])
    return Batch(header, Collection(columns, offsets), events[0].frame)


def stacked(events: list[TextEvent], n_columns: int) -> np.ndarray:
    """The events' rows as one array, column by column."""
    return np.concatenate([event.rows[:, :n_columns] for event in events]).T

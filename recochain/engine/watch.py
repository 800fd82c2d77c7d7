"""Makes a sample of the events that come one at a time, so that they are judged like a file's."""

import threading
from collections.abc import Callable, Hashable, Mapping

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.source import SAMPLE_EVENTS

# Gross mistakes show in one event, and a shifted time only in many.
_FIRST_SIZES = (1, 8, 64)
# A loop goes on to other files, so a new sample is begun after so many events.
_PERIOD = 50_000


class Watch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._sample: dict[Hashable, Chunk] = {}
        self._early, self._rest = True, 0

    def offer(
        self, event: Mapping[str, Collection], identity: Hashable, judge: Callable[[Chunk], None]
    ) -> None:
        """An event counts once, as its repeats would pass for a distorted detector. Refused
        events are forgotten, so that corrected ones pass."""
        with self._lock:
            if self._rest:
                self._rest -= 1
            elif identity not in self._sample:
                self._sample[identity] = Chunk({name: rows.copy() for name, rows in event.items()})
                size = len(self._sample)
                if size == SAMPLE_EVENTS or (self._early and size in _FIRST_SIZES):
                    self._judge(judge)

    def _judge(self, judge: Callable[[Chunk], None]) -> None:
        sample, self._sample, self._early = self._sample, {}, True
        judge(Chunk.concatenate(list(sample.values())))
        if len(sample) < SAMPLE_EVENTS:
            self._sample = sample
        else:
            self._early, self._rest = False, _PERIOD

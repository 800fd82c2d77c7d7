"""Makes a sample of the events that come one at a time, so that they are judged like a file's."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence

from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.source import SAMPLE_EVENTS


class Watch:
    """Gross mistakes show at once, and a small shift only in a large sample, so the first sample
    is judged at each of the `sizes`. A loop goes on to other files, so after a `pause` another is
    begun, and is judged when full."""

    def __init__(
        self, sizes: Sequence[int] = (1, 8, 64, SAMPLE_EVENTS), pause: int = 50_000
    ) -> None:
        self._lock, self._sizes, self._pause = threading.Lock(), sizes, pause
        self._sample: dict[Hashable, Chunk] = {}
        self._due, self._size, self._rest = sizes, 0, 0

    def rests_during(self, size: int) -> bool:
        """Whether these events fall in a pause, and so need not be offered."""
        with self._lock:
            rests, self._rest = self._rest > 0, max(self._rest - size, 0)
        return rests

    def offer(
        self,
        event: Mapping[str, Collection],
        identity: Hashable,
        judge: Callable[[Chunk], None],
        size: int = 1,
    ) -> None:
        """An event counts once, as its repeats would pass for a distorted detector."""
        with self._lock:
            if not self._rest and identity not in self._sample:
                self._sample[identity] = Chunk({name: rows.copy() for name, rows in event.items()})
                self._size += size
                if self._size >= self._due[0]:
                    self._judge(judge)

    def _judge(self, judge: Callable[[Chunk], None]) -> None:
        sample, size = self._sample, self._size
        # Refused events are forgotten, so that corrected ones pass.
        self._sample, self._size, self._due = {}, 0, self._sizes
        judge(Chunk.concatenate(list(sample.values())))
        if later := [due for due in self._sizes if due > size]:
            self._sample, self._size, self._due = sample, size, later
        else:
            self._due, self._rest = self._sizes[-1:], self._pause

"""Collects the rows of small calls, so that checks which need many still happen."""

import threading
from collections.abc import Callable, Mapping

import numpy as np

Rows = Mapping[str, np.ndarray]
# The rows are judged whenever they have grown past one of these.
_STAGES = (200, 2000, 20_000)
# After so many rows a new sample is begun.
_PERIOD = 1_000_000


class Gathering:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: list[np.ndarray] = []
        self._seen = 0

    def offer(self, rows: Rows, judge: Callable[[Rows], None]) -> None:
        """A large call is judged by itself. Refused rows are forgotten, so corrected ones pass."""
        count = len(next(iter(rows.values())))
        if count >= _STAGES[1]:
            return judge(rows)
        with self._lock:
            if self._seen >= _PERIOD:
                self._restart()
            before, self._seen = self._seen, self._seen + count
            if before >= _STAGES[-1] or not count:
                return None
            self._kept.append(np.array(list(rows.values())))
            if any(before < stage <= self._seen for stage in _STAGES):
                kept, seen = np.concatenate(self._kept, axis=1), self._seen
                self._restart()
                judge(dict(zip(rows, kept, strict=True)))
                self._kept, self._seen = [kept], seen
        return None

    def _restart(self) -> None:
        self._kept, self._seen = [], 0

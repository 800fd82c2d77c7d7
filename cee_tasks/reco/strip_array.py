"""Hits as the dense array that the CEE paper's networks take."""

import numpy as np

from cee_tasks.reco.wall import WallTask
from recochain.chunk import Chunk
from recochain.schema import Schema, Schemas
from recochain.task import reads, writes


class StripArrayBuilder(WallTask):
    """Gives each strip a flag, a time in ns, and a position from its centre in cm.

    A strip without a hit has three zeros. The eTOF's array is 672 x 3.
    """

    hits: str = reads("ETofHit", "strip", "time", "x", "y")
    array: str = writes("ETofStrips", per_event=True, features=("float32", (672, 3)))

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._wall = self.wall_of(self.hits, inputs[self.hits])
        fields = {"features": ("float32", (self._wall.n_strips, 3))}
        return {self.array: Schema(fields, per_event=True, tags=inputs[self.hits].tags)}

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        hits, wall = chunk[self.hits], self._wall
        strip = hits["strip"]
        self.require_strips(strip, wall)
        position = wall.shift(hits)
        features = np.zeros((len(chunk), wall.n_strips, 3), np.float32)
        features[hits.event_index, strip] = np.stack(
            [np.ones(len(hits)), hits["time"], position], 1
        )
        return {self.array: {"features": features}}

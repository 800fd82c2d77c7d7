"""Hits as the dense array that the CEE paper's networks take."""

import numpy as np

from cee_tasks.reco.inference import sound_hits
from cee_tasks.reco.wall import WallTask
from recochain.chunk import Chunk
from recochain.schema import Schema, Schemas
from recochain.task import reads, writes


class StripArrayBuilder(WallTask):
    """Gives each strip a flag, a time in ns, and a position from its centre in cm.

    A strip without a hit has three zeros. The eTOF's array is 672 x 3. Hits that are not finite
    or are absurd, and all but the last hit of a strip, are dropped and counted.
    """

    hits: str = reads("ETofHit", "strip", "time", "x", "y")
    array: str = writes("ETofStrips", per_event=True, features=("float32", (672, 3)))

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._wall = self.wall_of(self.hits, inputs[self.hits])
        fields = {"features": ("float32", (self._wall.n_strips, 3))}
        return {self.array: Schema(fields, per_event=True, tags=inputs[self.hits].tags)}

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        hits, wall = chunk[self.hits], self._wall
        self.require_strips(hits["strip"], wall)
        if not (is_sound := sound_hits(hits)).all():
            chunk.count("hits dropped as not finite or absurd", np.count_nonzero(~is_sound))
            hits = hits.where(is_sound)
        strip = hits.column("strip", np.intp)
        hits = hits.with_columns(hits.columns | {"strip": strip})
        position = wall.shift(hits)
        cell = hits.event_index * wall.n_strips + strip
        features = np.zeros((len(chunk), wall.n_strips, 3), np.float32)
        features.reshape(-1, 3)[cell] = np.stack([np.ones(len(hits)), hits["time"], position], 1)
        may_repeat = (cell[1:] <= cell[:-1]).any()
        if may_repeat and (hidden := len(hits) - np.count_nonzero(features[..., 0])):
            chunk.count("hits dropped for another on their strip", hidden)
        return {self.array: {"features": features}}

"""Hits as a detector that is worse than the simulated one would give them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.strips.wall import Wall


@dataclass(frozen=True)
class Variation:
    """Each is one number, or one for each event. Times are in ns.

    Every event gets its own dead channels, which averages over their possible places.
    """

    dead_channels: Any = 0.0
    smearing: Any = 0.0
    shift: Any = 0.0
    jitter: Any = 0.0

    def apply(self, hits: Collection, wall: Wall, rng: np.random.Generator) -> Collection:
        event = hits.event_index

        def by_hit(values: Any) -> np.ndarray:
            return np.broadcast_to(values, hits.n_events).astype(np.float32)[event]

        # The mean and the half difference of two smeared ends are independent.
        errors = rng.standard_normal((2, len(hits)), np.float32) * by_hit(self.smearing) / 2**0.5
        start = by_hit(self.shift + self.jitter * rng.standard_normal(hits.n_events))
        along = wall.strip.direction
        changed = {
            "time": hits["time"] + errors[0] + start,
            along: hits[along] + errors[1] * wall.strip.signal_speed,
        }
        alive = rng.random(len(hits)) < (1 - by_hit(self.dead_channels)) ** 2
        return hits.with_columns(hits.columns | changed).where(alive)


VARIATIONS = {
    "nominal": Variation(),
    "5% dead channels": Variation(dead_channels=0.05),
    "another 100 ps at each end": Variation(smearing=0.1),
    "another 200 ps at each end": Variation(smearing=0.2),
    "start time 0.2 ns early": Variation(shift=0.2),
    "start time 0.2 ns late": Variation(shift=-0.2),
    "start-time jitter of 0.1 ns": Variation(jitter=0.1),
}


def varied(hits: Collection, wall: Wall) -> Iterator[tuple[str, Collection]]:
    """The same events under each of the `VARIATIONS`."""
    for name, variation in VARIATIONS.items():
        yield name, variation.apply(hits, wall, np.random.default_rng(0))

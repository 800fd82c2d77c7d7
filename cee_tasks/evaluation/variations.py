"""Hits as a detector that is worse than the simulated one would give them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from recochain.collection import Collection
from recochain.strips.wall import Wall


@dataclass(frozen=True)
class Variation:
    """Times are in ns. Every event gets its own dead channels, which averages over their places."""

    dead_channels: float = 0.0
    smearing: float = 0.0
    shift: float = 0.0
    jitter: float = 0.0

    def apply(self, hits: Collection, wall: Wall, rng: np.random.Generator) -> Collection:
        # The mean and the half difference of two smeared ends are independent.
        errors = rng.normal(0, self.smearing / 2**0.5, (2, len(hits)))
        start = rng.normal(self.shift, self.jitter, hits.n_events)[hits.event_index]
        along = wall.strip.direction
        changed = {
            "time": hits["time"] + errors[0] + start,
            along: hits[along] + errors[1] * wall.strip.signal_speed,
        }
        alive = rng.random(len(hits)) < (1 - self.dead_channels) ** 2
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

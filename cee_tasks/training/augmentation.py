"""Changes to the training events that leave b as it is."""

import numpy as np

from cee_tasks.evaluation.variations import Variation
from recochain.collection import Collection
from recochain.strips.wall import Wall

# Half of the events keep the simulated detector. The rest get up to this much.
_DEAD_CHANNELS = 0.08
_SMEARING_NS = 0.2
_JITTER_NS = 0.15
_LARGEST_PULL = 7.0


class Augmentation:
    """A dipole field along y leaves up and down alike, but a user's detector may not. So events
    are mirrored only if the hits show that symmetry."""

    def __init__(self, hits: Collection, wall: Wall) -> None:
        self.wall = wall
        x, y = hits["x"], hits["y"] - wall.target[1]
        edges = [
            np.linspace(*np.quantile(x, [0, 1]), 15),
            np.linspace(-1, 1, 23) * abs(y).max() * 1.001,
        ]
        counts = np.histogram2d(x, y, edges)[0]
        pulls = (counts - counts[:, ::-1]) / np.sqrt(2 * (counts + counts[:, ::-1]) + 1)
        self.mirrors = bool(abs(pulls).max() < _LARGEST_PULL)

    def __call__(self, hits: Collection, rng: np.random.Generator) -> Collection:
        mirrored, worse, dead, smearing = rng.random((4, hits.n_events))
        if self.mirrors:
            y = hits["y"]
            y = np.where(mirrored[hits.event_index] < 0.5, 2 * self.wall.target[1] - y, y)
            hits = hits.with_columns(hits.columns | {"y": y})
        worse = worse < 0.5
        variation = Variation(
            _DEAD_CHANNELS * dead * worse, _SMEARING_NS * smearing * worse, jitter=_JITTER_NS
        )
        return variation.apply(hits, self.wall, rng)

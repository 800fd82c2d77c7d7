"""Up and down are alike in a dipole field along y, so a mirrored event is as good as a new one."""

import numpy as np

from recochain.collection import Collection
from recochain.strips.wall import Wall

_LARGEST_PULL = 7.0


def is_symmetric(hits: Collection, wall: Wall) -> bool:
    """A user's detector may not be: its field, its modules or its dead channels."""
    x, y = hits["x"], hits["y"] - wall.target[1]
    edges = [np.linspace(x.min(), x.max() + 1, 15), np.linspace(-1, 1, 23) * (abs(y).max() + 0.1)]
    counts = np.histogram2d(x, y, edges)[0]
    # The 2 allows for hits that come in clusters.
    pulls = (counts - counts[:, ::-1]) / np.sqrt(2 * (counts + counts[:, ::-1]) + 1)
    return bool(abs(pulls).max() < _LARGEST_PULL)


def half_mirrored(hits: Collection, wall: Wall, rng: np.random.Generator) -> Collection:
    chosen = (rng.random(hits.n_events) < 0.5)[hits.event_index]
    y = np.where(chosen, 2 * wall.target[1] - hits["y"], hits["y"])
    return hits.with_columns(hits.columns | {"y": y})

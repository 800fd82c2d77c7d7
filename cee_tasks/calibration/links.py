"""Differences between neighbouring strips, from the particles that fire both."""

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist

from cee_tasks.calibration.equations import Equations, by_group, picking
from recochain.collection import Collection
from recochain.strips.wall import Wall

# Three times the scatter of a difference, with 100 ps at each end.
_RADIUS_NS = 0.3
_SCATTER_NS = 0.1
_CANDIDATES, _VOTERS = 100, 1000
_FALSE_ALARMS = 0.02


class Links(NamedTuple):
    time: Equations
    shift: Equations


def find_links(hits: Collection, live: np.ndarray, wall: Wall) -> Links:
    """Link each live strip to the next in its module, where their hits show a common cause."""
    strips = np.flatnonzero(live)
    following = np.full(wall.n_strips, -1)
    together = np.diff(wall.strips.module[strips]) == 0
    following[strips[:-1][together]] = strips[1:][together]
    strip, speed = hits["strip"], wall.strip.signal_speed
    first = np.flatnonzero((strip[1:] == following[strip[:-1]]) & (np.diff(hits.event_index) == 0))
    steps = np.column_stack([np.diff(hits["time"])[first], np.diff(hits["shift"])[first] / speed])
    found = [
        (lower, *peak)
        for lower, own in enumerate(by_group(steps, strip[first], wall.n_strips))
        if len(own) and (peak := _peak(own.astype(float)))
    ]
    lower, time, shift, error = np.reshape(found, (-1, 4)).T
    lower = lower.astype(int)
    matrix = picking(following[lower], wall.n_strips) - picking(lower, wall.n_strips)
    return Links(Equations(matrix, time, error), Equations(matrix, speed * shift, speed * error))


def _peak(steps: np.ndarray) -> tuple[float, float, float] | None:
    """The centre of the densest spot and its error, unless chance pairs can explain it."""
    near = cdist(steps[:_CANDIDATES], steps[:_VOTERS]) < _RADIUS_NS
    centre = steps[near.sum(1).argmax()]
    for _ in range(4):
        distance = np.hypot(*(steps - centre).T)
        inside = distance < _RADIUS_NS
        centre = steps[inside].mean(0)
    n, around = inside.sum(), np.count_nonzero(distance < 4 * _RADIUS_NS)
    # Chance pairs would put a sixteenth of those around into the spot, or twice that where they
    # are densest. One pair is there by choice, and any pair outside was another try.
    if stats.binom.sf(n - 2, around - 1, 2 / 16) * (len(steps) - n + 1) > _FALSE_ALARMS:
        return None
    return centre[0], centre[1], max(steps[inside].std(0).mean(), _SCATTER_NS) / np.sqrt(n)

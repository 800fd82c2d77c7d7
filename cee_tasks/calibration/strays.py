"""Finds the hits that no delay explains. One of them would bend the fit of the whole wall."""

import numpy as np

from cee_tasks.calibration.equations import by_group
from recochain.collection import Collection
from recochain.strips.crossings import LATEST_POINT_NS
from recochain.strips.wall import Wall

# In strip lengths from the strip's median. Ends that noise pairs within 100 ns give 17.
_FARTHEST = 50


def find_strays(hits: Collection, wall: Wall) -> np.ndarray:
    """A mask of the hits. If it would be most of them, their unit is wrong, and the fit says so."""
    strip, shift = hits["strip"], hits["shift"]
    strays = abs(hits["time"]) > LATEST_POINT_NS
    if len(hits) and np.ptp(shift) > _FARTHEST * wall.strips.length.min():
        groups = by_group(shift, strip, wall.n_strips)
        medians = np.array([np.median(own) if len(own) else 0 for own in groups])
        strays |= abs(shift - medians[strip]) > _FARTHEST * wall.strips.length[strip]
    return strays & (2 * np.count_nonzero(strays) < len(hits))

"""Finds the channels that cannot be used."""

import numpy as np
from scipy import ndimage

from cee_tasks.calibration.equations import by_group
from cee_tasks.calibration.sample import Sample
from recochain.errors import InputError

_DEAD_SHARE = 0.1
_HOT_RATE, _HOT_SPREAD = 2, 4
_NEIGHBOURS = 17
# With fewer in the typical strip, a quiet strip cannot be told from a dead one.
_FEWEST_TYPICAL_HITS = 40
_FEWEST_HITS = 3


def find_dead(sample: Sample) -> np.ndarray:
    """A mask of the channels that are nearly silent, make almost no hits, or fire at random."""
    wall, counts = sample.wall, sample.digis_per_channel
    hits = np.bincount(sample.hits["strip"], minlength=wall.n_strips)
    typical = np.median(hits[hits > 0])
    if typical < _FEWEST_TYPICAL_HITS:
        raise InputError(
            f"{sample.hits.n_events:,} events give the typical strip {typical:.0f} hits, and a "
            f"calibration needs {_FEWEST_TYPICAL_HITS}; give more events, or more central ones"
        )
    usual = np.zeros(wall.n_channels)
    for module in range(len(wall.modules)):
        own = np.repeat(wall.strips.module == module, 2)
        # The module's median keeps the beam spot from setting the standard.
        nearby = ndimage.median_filter(counts[own], _NEIGHBOURS)
        usual[own] = np.minimum(nearby, np.median(counts[own]))
    # The beam spot is busy too, but in time with the event.
    hot = (counts > _HOT_RATE * usual) & np.repeat(_out_of_time(sample), 2)
    dead = (counts <= _DEAD_SHARE * usual) | hot
    ends = dead.reshape(-1, 2)
    ends[(hits < _FEWEST_HITS) & ~ends.any(1)] = True
    return dead


def _out_of_time(sample: Sample) -> np.ndarray:
    """For each strip, whether its earlier hits are spread far wider than most strips' are."""
    times = by_group(sample.hits["time"], sample.hits["strip"], sample.wall.n_strips)
    spreads = np.array([np.ptp(np.quantile(t, [0.05, 0.5])) if len(t) else 0 for t in times])
    return spreads > _HOT_SPREAD * np.median(spreads[[len(t) > 0 for t in times]])

"""Each strip's offset in position, from where its hits end."""

import numpy as np

from cee_tasks.calibration.equations import Equations, by_group, picking, solve
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.strips.crossings import locate, module_map
from recochain.strips.wall import Wall

_EDGE_SHARE = 0.04
_SPAN_STEPS = 500
_SPAN_TOLERANCE = 0.2


def position_offsets(hits: Collection, links: Equations, wall: Wall) -> np.ndarray:
    """What to subtract from `shift`, in cm."""
    counts = np.bincount(hits["strip"], minlength=wall.n_strips)
    live = np.flatnonzero(counts)
    shifts = by_group(hits["shift"], hits["strip"], wall.n_strips)
    # Occupancy is steep, so the mean is no guide. Two quantiles extrapolate to each edge.
    shares = np.array([_EDGE_SHARE, 1 - _EDGE_SHARE, 2 * _EDGE_SHARE, 1 - 2 * _EDGE_SHARE])
    quantiles = np.array([np.quantile(shifts[s], shares, method="weibull") for s in live])
    edges = 2 * quantiles[:, :2] - quantiles[:, 2:]
    expected = _visible_spans(wall)[live]
    span, expected_span = np.diff(edges)[:, 0], np.diff(expected)[:, 0]
    ratio = np.median(span / expected_span)
    if abs(ratio - 1) > _SPAN_TOLERANCE:
        raise InputError(
            f"the hits spread over {ratio:.3g} times the length of their strips; give times in "
            "ns, channels as 2 x strip + end, and the right signal_speed in --geometry"
        )
    # A span that differs from the others shows a failed extrapolation, as near the beam spot.
    errors = np.hypot(
        expected_span * np.sqrt(_EDGE_SHARE / counts[live]), (span - ratio * expected_span) / 2
    )
    offsets = np.zeros(wall.n_strips)
    offsets[live] = (edges - expected).mean(1)
    ends = Equations(picking(live, wall.n_strips), np.zeros(len(live)), errors)
    return offsets + solve([ends, links.around(offsets)])


def _visible_spans(wall: Wall) -> np.ndarray:
    """Each strip's limits from its centre. Modules in one plane share their overlap."""
    strips = wall.strips
    shifts = strips.length[:, None] * np.linspace(-0.5, 0.5, _SPAN_STEPS)
    places = (strips.along[:, None] + shifts, strips.across[:, None], strips.z[:, None], 0)
    along, across, z, time = (np.float32(v).ravel() for v in np.broadcast_arrays(*places))
    module = locate(module_map(wall), along, across, z, time)[0].reshape(shifts.shape)
    seen = np.ma.masked_where(module != strips.module[:, None], shifts)
    return np.column_stack([seen.min(1).filled(shifts[:, 0]), seen.max(1).filled(shifts[:, -1])])

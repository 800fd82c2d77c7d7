"""Each strip's offset in time."""

import numpy as np

from cee_tasks.calibration.edge import (
    PION_LAG_NS,
    Edge,
    edge_equations,
    fit_edge,
    require_pion_edge,
)
from cee_tasks.calibration.equations import Equations, solve
from cee_tasks.calibration.surface import Surface
from recochain.collection import Collection
from recochain.constants import LIGHT_SPEED
from recochain.frames import beam_rapidity
from recochain.strips.wall import Wall

# The edge shows only once the surface has brought the strips together.
_STEPS_WITHOUT_EDGE, _STEPS = 4, 8


def time_offsets(
    hits: Collection, links: Equations, wall: Wall, beam_energy: float
) -> tuple[np.ndarray, Edge]:
    """What to subtract from `time`, in ns, and the edge that fixed the common part.

    The hits' `shift` must be calibrated.
    """
    strip, strips = hits["strip"], wall.strips
    x, y = wall.swap(strips.along[strip] + hits["shift"], strips.across[strip])
    path = np.linalg.norm(np.column_stack([x, y, strips.z[strip]]) - wall.target, axis=1)
    lag = hits["time"] - path / LIGHT_SPEED
    light = abs(strips.z.mean() - wall.target[2]) / LIGHT_SPEED
    beam_lag = light / np.tanh(beam_rapidity(beam_energy)) - light
    surface = Surface(strip, hits["shift"], lag, wall)
    unknowns = surface.start
    for step in range(_STEPS):
        groups = [
            surface.equations(unknowns),
            surface.prior.around(unknowns),
            links.around(unknowns),
        ]
        if step >= _STEPS_WITHOUT_EDGE:
            left = lag - unknowns[strip]
            groups.append(edge_equations(strip, left, fit_edge(left, beam_lag), wall))
        unknowns = unknowns + solve(groups)
    edge = fit_edge(lag - unknowns[strip], beam_lag)
    require_pion_edge(edge, beam_lag)
    return unknowns[: wall.n_strips] + edge.lag - PION_LAG_NS, edge

"""Flight through the solenoid, for kernels.

`bend` is the field times the charge, as the transverse momentum of a circle of radius 1 cm.
Positive particles turn clockwise.
"""

import math
from typing import Any

import numpy as np

from recochain.constants import LIGHT_SPEED
from recochain.jit import helper

# Keeps particles along the beam from dividing by zero.
_SMALLEST_PT = 1e-9


@helper
def transverse(row: Any) -> float:
    return max(math.sqrt(row.px**2 + row.py**2), _SMALLEST_PT)


@helper
def momentum(row: Any) -> float:
    return math.sqrt(transverse(row) ** 2 + row.pz**2)


@helper
def advance(row: Any, bend: float, mass: float, path: float) -> None:
    """Moves a particle on by a path's length."""
    p = momentum(row)
    row.z += path * row.pz / p
    row.time += path * math.sqrt(p * p + mass * mass) / (p * LIGHT_SPEED)
    if bend == 0:
        row.x += path * row.px / p
        row.y += path * row.py / p
        return
    cosine, sine = math.cos(path * bend / p), math.sin(path * bend / p)
    px, py = row.px * cosine + row.py * sine, row.py * cosine - row.px * sine
    row.x -= (py - row.py) / bend
    row.y += (px - row.px) / bend
    row.px, row.py = px, py


@helper
def circle(row: Any, bend: float) -> tuple[float, float, float]:
    """Its radius, its centre's distance from the beam, and the angle by which the particle has
    turned since it was nearest to the beam."""
    x, y = row.x + row.py / bend, row.y - row.px / bend
    along = (x * row.px + y * row.py) / abs(bend)
    across = (x * row.py - y * row.px) / bend
    return transverse(row) / abs(bend), math.sqrt(x * x + y * y), math.atan2(along, across)


@helper
def path_to(row: Any, bend: float, radius: float) -> tuple[float, float]:
    """The path until it leaves a cylinder, and the cosine of its angle to the normal there,
    seen along the beam. The path is infinite if it is outside, or never leaves."""
    inside = radius**2 - row.x**2 - row.y**2
    pt = transverse(row)
    if inside <= 1e-6:
        return np.inf, 1.0
    if bend == 0:
        outward = (row.x * row.px + row.y * row.py) / pt
        half_chord = math.sqrt(outward**2 + inside)
        return (half_chord - outward) * momentum(row) / pt, half_chord / radius
    size, centre, turned = circle(row, bend)
    if centre + size <= radius:
        return np.inf, 1.0
    angle = math.acos(min((centre**2 + size**2 - radius**2) / (2 * centre * size), 1.0))
    return (angle - turned) * size * momentum(row) / pt, centre * math.sin(angle) / radius

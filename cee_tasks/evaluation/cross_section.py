"""The share of the reaction cross-section that lies below an impact parameter."""

import math
from dataclasses import dataclass

import numpy as np

from recochain.constants import FM2_PER_BARN
from recochain.errors import InputError

_STEP_FM = 0.5
# A sample reaches the edge of the nuclei when fewer events than this react in its last step.
_EDGE_SHARE = 0.15


@dataclass(frozen=True)
class Percentiles:
    """`percent` is linear in b squared between these points."""

    barn: float
    origin: str
    b: list[float]
    percent: list[float]

    def b_at(self, percent: np.ndarray) -> np.ndarray:
        return np.sqrt(np.interp(percent, self.percent, np.square(self.b)))


def percentiles_for(
    b: np.ndarray, collisions: np.ndarray | None, barn: float | None
) -> Percentiles | None:
    """From a given cross-section, as a black disc. Without one, from the share of events that
    react at each b, if the sample says so and covers all that do."""
    if barn is not None:
        radius = math.sqrt(barn * FM2_PER_BARN / math.pi)
        if np.median(b) > radius:
            raise InputError(
                f"{barn} barn is too small for b up to {b.max():.3g} fm; correct --cross-section"
            )
        return Percentiles(barn, "given", [0.0, radius], [0.0, 100.0])
    if collisions is None or (collisions < 0).any():
        return None
    edges = np.linspace(0, b.max(), math.ceil(b.max() / _STEP_FM) + 1, dtype=float)
    events, reacting = (
        np.histogram(b, edges, weights=w)[0] for w in (None, 1.0 * (collisions > 0))
    )
    # Any collision inside half the range reacts, so a gap in the sample matters only beyond.
    chance = np.where(events > 0, reacting / np.maximum(events, 1), 1.0)
    if not events[len(events) // 2 :].all() or chance[-1] > _EDGE_SHARE or not reacting.any():
        return None
    below = np.r_[0, np.cumsum(chance * np.diff(math.pi * edges**2))]
    percent = (100 * below / below[-1]).tolist()
    return Percentiles(below[-1] / FM2_PER_BARN, "the sample", edges.tolist(), percent)

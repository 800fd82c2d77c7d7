"""Tells whether hits are timed and calibrated like a model's training hits.

Both statistics are per hit and barely depend on b, so a triggered sample passes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.constants import LIGHT_SPEED
from recochain.models.card import FEWEST_TO_JUDGE, refusal
from recochain.strips.wall import Wall

_EARLY_SHARE = 0.15
_TIME_TOLERANCE_NS = 0.3
# Three times the position resolution.
_END_MARGIN_CM = 3.5


def describe_hits(hits: Collection, b: np.ndarray, wall: Wall) -> dict[str, Any]:
    """The statistics' extremes over six slices in b."""
    slices = [hits.take(events) for events in np.array_split(np.argsort(b), 6)]
    leads = [_early_lag(part, wall) for part in slices]
    beyond = max(_share_beyond_ends(part, wall) for part in slices)
    return {"early_lag": [min(leads), max(leads)], "beyond_ends": beyond}


def check_hits(hits: Collection, trained: Mapping[str, Any], wall: Wall) -> None:
    hits = hits.take(is_finite(hits))
    if len(hits) < FEWEST_TO_JUDGE:
        return
    noise = 1 / np.sqrt(len(hits))
    if "strip" in hits:
        strip = hits["strip"]
        across = wall.swap(hits["x"], hits["y"])[1]
        exists = 0 <= strip.min() <= strip.max() < wall.n_strips
        if not exists or np.median(abs(across - wall.strips.across[strip])) > wall.strip.pitch:
            raise refusal(
                "the hits do not lie on their strips in the model's geometry",
                "give positions in cm, and train a model for this wall",
            )
        beyond = _share_beyond_ends(hits, wall)
        if beyond > 2 * trained["beyond_ends"] + 0.02 + 2 * noise:
            raise refusal(
                f"{beyond:.0%} of the hits lie beyond the ends of their strips, against "
                f"{trained['beyond_ends']:.1%} in training, so the times are not calibrated",
                "give the channel delays with --calibration, and times in ns",
            )
    lag, (low, high) = _early_lag(hits, wall), trained["early_lag"]
    tolerance = _TIME_TOLERANCE_NS + 15 * noise
    if not low - tolerance <= lag <= high + tolerance:
        raise refusal(
            f"the early hits arrive {lag:.3g} ns after light would, against {low:.2f} to "
            f"{high:.2f} ns in training",
            "check the calibration, Event.t0, the unit (ns) and the beam energy",
        )


def is_finite(hits: Collection) -> np.ndarray:
    """For each event, whether all its hits are."""
    broken = hits.event_index[~np.isfinite(hits["time"] + hits["x"] + hits["y"])]
    return np.bincount(broken, minlength=hits.n_events) == 0


def _early_lag(hits: Collection, wall: Wall) -> float:
    x, y, z = wall.target
    path = np.sqrt((hits["x"] - x) ** 2 + (hits["y"] - y) ** 2 + (wall.strips.z.mean() - z) ** 2)
    return float(np.quantile(hits["time"] - path / LIGHT_SPEED, _EARLY_SHARE))


def _share_beyond_ends(hits: Collection, wall: Wall) -> float:
    strip = hits["strip"]
    shift = wall.swap(hits["x"], hits["y"])[0] - wall.strips.along[strip]
    return float(np.mean(abs(shift) > wall.strips.length[strip] / 2 + _END_MARGIN_CM))

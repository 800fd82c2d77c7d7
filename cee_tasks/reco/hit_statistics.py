"""Tells whether hits are timed and calibrated like a model's training hits.

The statistics are per hit, and are compared with their range over b, so a triggered sample passes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cee_tasks.reco.inference import sound_events
from cee_tasks.reco.wall import is_strip
from recochain.collection import Collection
from recochain.constants import LIGHT_SPEED
from recochain.errors import refusal
from recochain.models.card import FEWEST_TO_JUDGE
from recochain.strips.wall import Wall

_TOLERANCE_NS = {"first": 0.15, "early": 0.3}
_TOLERANCE_CM = 12.0
# 5% dead channels lose a tenth of the hits, and more if they are in the beam spot.
_LARGEST_LOSS = 0.14
# Whole modules harm more than as many scattered strips.
_LARGEST_HOLE = 0.04
_HITS_PER_STRIP = 10
# Three times the position resolution.
_END_MARGIN_CM = 3.5


def describe_hits(hits: Collection, b: np.ndarray, wall: Wall) -> dict[str, Any]:
    """The statistics' extremes over six slices in b, and each strip's share of the hits."""
    slices = [hits.take(events) for events in np.array_split(np.argsort(b), 6)]
    found = [_statistics(part, wall) for part in slices]
    ranges = {name: [pick(f[name] for f in found) for pick in (min, max)] for name in found[0]}
    beyond = max(share_beyond_ends(part, wall) for part in slices)
    occupancy = np.bincount(hits["strip"], minlength=wall.n_strips) / len(hits)
    return ranges | {"beyond_ends": beyond, "occupancy": occupancy.round(6).tolist()}


def check_hits(hits: Collection, trained: Mapping[str, Any], wall: Wall) -> None:
    hits = hits.take(sound_events(hits))
    if "strip" in hits:
        strip = np.where(is_strip(hits["strip"], wall.n_strips), hits["strip"], np.int64(-1))
        hits = hits.with_columns(hits.columns | {"strip": strip.astype(np.int64, copy=False)})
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
        beyond = share_beyond_ends(hits, wall)
        if beyond > 2 * trained["beyond_ends"] + 0.02 + 2 * noise:
            raise refusal(
                f"{beyond:.0%} of the hits lie beyond the ends of their strips, against "
                f"{trained['beyond_ends']:.1%} in training, so the times are not calibrated",
                "give times in ns, and --calibration FILE from `recochain calibrate cee`",
            )
        _require_live_strips(strip, np.array(trained["occupancy"]), wall)
    found = _statistics(hits, wall)

    def is_off(name: str, tolerance: float) -> bool:
        return not trained[name][0] - tolerance <= found[name] <= trained[name][1] + tolerance

    # The first hits tell a shift best, unless prompt background gives their rise another shape.
    is_clean = not is_off("rise", _TOLERANCE_NS["early"] + 15 * noise)
    for name in ("first", "early") if is_clean else ("early",):
        if is_off(name, _TOLERANCE_NS[name] + 15 * noise):
            raise refusal(
                f"the {name} hits arrive {found[name]:.3g} ns after light would, against "
                f"{trained[name][0]:.2f} to {trained[name][1]:.2f} ns in training",
                "check the calibration, Event.t0, the unit (ns) and the beam energy",
            )
    for name in ("x", "y"):
        if is_off(name, _TOLERANCE_CM + 600 * noise):
            raise refusal(
                f"the hits' median {name} is {found[name]:.0f} cm, against {trained[name][0]:.0f} "
                f"to {trained[name][1]:.0f} cm in training",
                "train a model for this magnetic field and its polarity",
            )


def _statistics(hits: Collection, wall: Wall) -> dict[str, float]:
    x, y, z = wall.target
    path = np.sqrt((hits["x"] - x) ** 2 + (hits["y"] - y) ** 2 + (wall.strips.z.mean() - z) ** 2)
    first, early = np.quantile(hits["time"] - path / LIGHT_SPEED, [0.05, 0.15]).tolist()
    medians = {name: float(np.median(hits[name])) for name in ("x", "y")}
    return {"first": first, "early": early, "rise": early - first} | medians


def _require_live_strips(strip: np.ndarray, occupancy: np.ndarray, wall: Wall) -> None:
    if len(strip) < _HITS_PER_STRIP * wall.n_strips:
        return
    silent = np.bincount(strip, minlength=wall.n_strips) == 0
    # Less what chance explains, where a trigger leaves a strip a quarter of its usual share.
    lost = occupancy * (silent - np.exp(-occupancy * len(strip) / 4)).clip(0)
    module = wall.strips.module
    in_dead_module = (np.bincount(module, ~silent) == 0)[module]
    if lost.sum() > _LARGEST_LOSS or lost[in_dead_module].sum() > _LARGEST_HOLE:
        raise refusal(
            f"strips that held {lost.sum():.0%} of the training hits are silent",
            "list the dead channels with `recochain calibrate cee`, and train with its file",
        )


def share_beyond_ends(hits: Collection, wall: Wall) -> float:
    reach = wall.strips.length[hits["strip"]] / 2 + _END_MARGIN_CM
    return float(np.mean(abs(wall.shift(hits)) > reach))

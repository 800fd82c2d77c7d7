"""Tracks as a detector that differs from the training's would give them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.track_columns import TrackColumns
from mpd_tasks.track_fields import ECAL_FIELDS
from recochain.constants import LIGHT_SPEED

# A typical flight to MPD's TOF, in cm. Tracks do not store their own.
_FLIGHT_PATH = 180.0

Change = Callable[[Labelled, list[str], np.random.Generator], Labelled]


def _scaled(factor: float, tracks: Labelled, names: list[str], _: object) -> Labelled:
    return tracks.with_columns({name: tracks.columns[name] * factor for name in names})


def _smeared(ns: float, tracks: Labelled, names: list[str], rng: np.random.Generator) -> Labelled:
    error = rng.normal(0, ns * LIGHT_SPEED / _FLIGHT_PATH, len(tracks))
    return tracks.with_columns(
        {n: tracks.columns[n] / (1 + error * tracks.columns[n]) for n in names}
    )


def _mismatched(
    share: float, tracks: Labelled, names: list[str], rng: np.random.Generator
) -> Labelled:
    """This share of the matched tracks take the values of another."""
    matched, origins = np.flatnonzero(~np.isnan(tracks.columns[names[0]])), np.arange(len(tracks))
    wrong = matched[rng.random(len(matched)) < share]
    origins[wrong] = drawn(matched, tracks.weights, len(wrong), rng)
    return tracks.with_columns({name: tracks.columns[name][origins] for name in names})


def _off(tracks: Labelled, names: list[str], _: object) -> Labelled:
    return tracks.without(names)


_TOF = ("beta_tof",)
# Each has a change, and the measurements that it acts on.
VARIATIONS: dict[str, tuple[Change, tuple[str, ...]]] = {
    **{f"dE/dx {s:+}%": (partial(_scaled, 1 + s / 100), ("dedx",)) for s in (-5, -2, 2, 5)},
    **{f"TOF smeared by {s} ps more": (partial(_smeared, s / 1000), _TOF) for s in (50, 100)},
    **{f"ECal scale {s:+}%": (partial(_scaled, 1 + s / 100), ("e_over_p",)) for s in (-10, 10)},
    "5% more TOF mismatches": (partial(_mismatched, 0.05), _TOF),
    "5% more ECal mismatches": (partial(_mismatched, 0.05), ECAL_FIELDS),
    "no TOF": (_off, _TOF),
    "no ECal": (_off, ECAL_FIELDS),
}


def varied(tracks: Labelled, meaning: TrackColumns) -> Iterator[tuple[str, Labelled]]:
    """The same tracks under each variation that applies, and then by the event's occupancy."""
    for name, (change, roles) in VARIATIONS.items():
        if names := meaning.of_roles(roles):
            yield name, change(tracks, names, np.random.default_rng(0))
    if (counts := tracks.truth.get("multiplicity")) is not None:
        low, high = np.quantile(
            counts, [1 / 3, 2 / 3], weights=tracks.weights, method="inverted_cdf"
        )
        for name, rows in ((f"up to {low:g}", counts <= low), (f"over {high:g}", counts > high)):
            if rows.any() and not rows.all():
                yield f"events of {name} tracks", tracks.take(rows)


def drawn(
    rows: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Some of the rows, each as likely as such a track is in nature."""
    return rng.choice(rows, count, p=weights[rows] / weights[rows].sum()) if count else rows[:0]

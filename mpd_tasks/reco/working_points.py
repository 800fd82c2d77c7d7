"""Turns a purity or an efficiency into a threshold that depends on the momentum."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from pydantic import BaseModel, ConfigDict

from recochain.errors import ConfigurationError

DEFAULT_PURITY = 0.99
UNKNOWN = "no working point"
# The share of an interval, at either end, over which its threshold joins its neighbour's.
_RAMP = 0.1


class Curve(BaseModel):
    """What falling thresholds let through of the validation tracks in one momentum interval.
    `hadron_limit` is the upper limit of `hadron_efficiency` at 84% confidence."""

    model_config = ConfigDict(defer_build=True)

    electron_fraction: float = 0.0
    thresholds: list[float] = []
    efficiency: list[float] = []
    hadron_efficiency: list[float] = []
    hadron_limit: list[float] = []

    def purity(self, hadron_efficiency: Sequence[float], fraction: float) -> np.ndarray:
        electrons = fraction * np.array(self.efficiency)
        return electrons / (electrons + (1 - fraction) * np.array(hadron_efficiency))

    def index_for_purity(self, purity: float, fraction: float) -> int | None:
        reached = np.flatnonzero(self.purity(self.hadron_limit, fraction) >= purity)
        return int(reached[-1]) if len(reached) else None

    def index_for_efficiency(self, efficiency: float) -> int | None:
        reached = np.flatnonzero(np.array(self.efficiency) >= efficiency)
        return int(reached[0]) if len(reached) else None


@dataclass(frozen=True)
class WorkingPoint:
    """A threshold for each interval, or None where the request cannot be met."""

    request: str
    edges: Sequence[float]
    thresholds: Sequence[float | None]
    # Near an edge the threshold moves in the direction that keeps the promise.
    raises_at_edges: bool = True

    @classmethod
    def for_purity(
        cls,
        purity: float,
        edges: Sequence[float],
        curves: Sequence[Curve],
        fractions: Sequence[float],
    ) -> "WorkingPoint":
        found = [c.index_for_purity(purity, f) for c, f in zip(curves, fractions, strict=True)]
        return cls(in_words(purity=purity), edges, _thresholds(curves, found))

    @classmethod
    def for_efficiency(
        cls, efficiency: float, edges: Sequence[float], curves: Sequence[Curve]
    ) -> "WorkingPoint":
        found = [curve.index_for_efficiency(efficiency) for curve in curves]
        return cls(in_words(efficiency=efficiency), edges, _thresholds(curves, found), False)

    @classmethod
    def fixed(cls, threshold: float) -> "WorkingPoint":
        return cls(in_words(threshold=threshold), (0, np.inf), [threshold])

    def threshold_at(self, p: np.ndarray) -> np.ndarray:
        """NaN where nothing can be selected."""
        return np.interp(p, *self.knots, left=np.nan, right=np.nan)

    def gaps(self) -> list[tuple[float, float]]:
        """The momentum ranges where nothing is selected, with neighbours joined."""
        edges = [0, *self.edges, np.inf]
        gaps: list[tuple[float, float]] = []
        for (low, high), t in zip(pairwise(edges), [None, *self.thresholds, None], strict=True):
            if t is None and high > low:
                gaps.append((gaps.pop()[0] if gaps and gaps[-1][1] == low else low, high))
        return gaps

    def inner_gaps(self) -> list[tuple[float, float]]:
        """Leaves out what lies beyond the intervals."""
        ends = np.clip(np.reshape(self.gaps(), (-1, 2)), self.edges[0], self.edges[-1])
        return [(low, high) for low, high in ends.tolist() if low < high]

    def count_unsupported(self, p: np.ndarray) -> dict[str, int]:
        counts = {gap: int(((gap[0] <= p) & (p < gap[1])).sum()) for gap in self.gaps()}
        return {f"tracks not selected, as {self.explain(gap)}": n for gap, n in counts.items() if n}

    def explain(self, *gaps: tuple[float, float]) -> str:
        if self.request == UNKNOWN:
            return "an imported model has no validated working point; give threshold"
        where = " or ".join(span(*gap) for gap in gaps)
        return f"the model's validation tracks do not support {self.request} at {where}"

    @cached_property
    def knots(self) -> tuple[np.ndarray, np.ndarray]:
        join = max if self.raises_at_edges else min
        edges = np.array(self.edges, np.float32).clip(0, np.finfo(np.float32).max).astype(float)
        padded = [None, *self.thresholds, None]
        momenta, values = [], []
        for index, (low, high) in enumerate(pairwise(edges)):
            before, own, after = padded[index : index + 3]
            # A wide interval would otherwise spend its most populated part on the ramp.
            ramp = _RAMP * min(high - low, low or high)
            momenta += [low, low + ramp, high - ramp, np.nextafter(high, 0)]
            if own is None:
                values += [np.nan] * 4
            else:
                first, last = (own if t is None else join(own, t) for t in (before, after))
                values += [first, own, own, last]
        return np.array(momenta), np.array(values)


def in_words(
    purity: float | None = None, efficiency: float | None = None, threshold: float | None = None
) -> str:
    if threshold is not None:
        return f"a score of {threshold:g}"
    if efficiency is not None:
        return f"{100 * efficiency:g}% efficiency"
    return f"{100 * (purity or DEFAULT_PURITY):g}% purity"


def span(low: float, high: float) -> str:
    return f"p of {low:g} to {high:g}" if high < np.inf else f"p of {low:g} and more"


def electron_fractions(
    curves: Sequence[Curve], overall: float, given: float | Sequence[float] | None
) -> list[float]:
    """One number is the fraction among all tracks, and changes the odds in each interval alike."""
    trained = np.array([curve.electron_fraction for curve in curves])
    if given is None:
        return trained.tolist()
    if isinstance(given, float):
        scaled = trained * (given / (1 - given)) / (overall / (1 - overall))
        return (scaled / (scaled + 1 - trained)).tolist()
    if len(given) != len(curves):
        raise ConfigurationError(
            f"electron_fraction has {len(given)} values, and the model {len(curves)} momentum "
            "intervals; give one for each, or one number for all"
        )
    return list(given)


def _thresholds(curves: Sequence[Curve], indices: Sequence[int | None]) -> list[float | None]:
    return [None if i is None else c.thresholds[i] for c, i in zip(curves, indices, strict=True)]

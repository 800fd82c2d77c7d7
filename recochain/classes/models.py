"""The two models of a spectrum.

Each gives groups of events an activity, which is 0 without a collision and 1 in a head-on one.
`Rising` or `Falling` turns the activity into the observable.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from recochain.classes.glauber import Collisions
from recochain.classes.mixture import Mixture
from recochain.classes.spectrum import Spectrum
from recochain.classes.system import SLICES, System, slice_middles

Values = Mapping[str, float]
# Groups per unit of sqrt(activity). Their spacing is then well below the spread within each.
_GRID = 150
# As a share of the largest, since a Gamma distribution cannot have a mean of zero.
_LEAST_MEAN = 1e-6


class Free(NamedTuple):
    """A parameter's first value, and its limits."""

    start: float
    low: float = -np.inf
    high: float = np.inf


class Rising:
    """The mean is `knee` times the activity, and the variance is `theta` times the mean."""

    def __init__(self, spectrum: Spectrum, negative_binomial: bool) -> None:
        self.negative_binomial = negative_binomial
        knee = abs(spectrum.value_at(0.005))
        # A negative binomial is always wider than a Poisson distribution.
        least = 1.001 if negative_binomial else 1e-5 * knee
        self.free = {"knee": Free(knee, 0), "theta": Free(least + 0.002 * knee, least)}

    def mean_and_variance(self, values: Values, activity: np.ndarray) -> tuple[Any, Any]:
        mean = values["knee"] * np.maximum(activity, _LEAST_MEAN)
        return mean, values["theta"] * mean


class Falling:
    """The mean goes from `plateau` down to `knee`, and each end has its own width. Between them,
    sharing the nucleons among participants and spectators adds up to `sharing_width`."""

    negative_binomial = False

    def __init__(self, spectrum: Spectrum) -> None:
        plateau = abs(spectrum.value_at(0.85))
        knee, width = max(spectrum.value_at(0.005), 0.001 * plateau), 0.03 * plateau
        self.free = {"knee": Free(knee, 0), "plateau": Free(plateau, 0)}
        for part in ("knee", "plateau", "sharing"):
            self.free[f"{part}_width"] = Free(width, width / 100)

    def mean_and_variance(self, values: Values, activity: np.ndarray) -> tuple[Any, Any]:
        mean = values["plateau"] + (values["knee"] - values["plateau"]) * activity
        share = np.minimum(activity, 1)
        variance = (
            values["knee_width"] ** 2 * share
            + values["plateau_width"] ** 2 * (1 - share)
            + values["sharing_width"] ** 2 * 4 * share * (1 - share)
        )
        return np.maximum(mean, _LEAST_MEAN * values["plateau"]), variance


class Model(ABC):
    name: str

    def __init__(self, spectrum: Spectrum, negative_binomial: bool, **shape: Free) -> None:
        self._response = (
            Falling(spectrum) if spectrum.falling else Rising(spectrum, negative_binomial)
        )
        self.free = self._response.free | shape

    @abstractmethod
    def mixture(self, values: Values) -> Mixture: ...

    def derived(self, values: Values) -> dict[str, float]:
        """Parameters that follow from the fitted ones."""
        return {}

    def _mixture(
        self, values: Values, activity: np.ndarray, shares: np.ndarray, moments: np.ndarray
    ) -> Mixture:
        mean, variance = self._response.mean_and_variance(values, activity)
        return Mixture(shares, moments, mean, variance, self._response.negative_binomial)


class GlauberModel(Model):
    """f Npart + (1 - f) Ncoll sources, each with a negative binomial of mean mu and shape k.
    Their sum is a negative binomial too, so nothing is drawn and the fit is smooth."""

    name = "Glauber"

    def __init__(self, spectrum: Spectrum, collisions: Collisions) -> None:
        super().__init__(spectrum, spectrum.integer, f=Free(0.8, 0, 1))
        base = int(collisions.ncoll.max()) + 1
        keys, group = np.unique(collisions.npart * base + collisions.ncoll, return_inverse=True)
        self._counts = np.divmod(keys, base)
        rows = [np.ones(len(group)), *collisions.moments]
        self._sums = [np.bincount(group, row) / len(group) for row in rows]
        self._head_on = collisions.moments[2:, : len(group) // 1000].mean(axis=1)

    def mixture(self, values: Values) -> Mixture:
        activity = _sources(values, *self._counts) / _sources(values, *self._head_on)
        # Each event is split between two nodes, so that the result is continuous in f.
        part, whole = np.modf(np.sqrt(activity) * _GRID)
        node, size = whole.astype(int), int(whole.max()) + 2
        sums = np.array(
            [
                np.bincount(node, row * (1 - part), size) + np.bincount(node + 1, row * part, size)
                for row in self._sums
            ]
        )
        used = np.flatnonzero(sums[0])
        shares = sums[0, used]
        return self._mixture(values, (used / _GRID) ** 2, shares, sums[1:, used] / shares)

    def derived(self, values: Values) -> dict[str, float]:
        if isinstance(self._response, Falling):
            return {}
        mu = values["knee"] / _sources(values, *self._head_on)
        return {"mu": mu, "k": mu / (values["theta"] - self._response.negative_binomial)}


class GammaModel(Model):
    """At the share c of the cross-section, the activity is exp(a1 c + a2 c² + a3 c³)."""

    name = "Gamma"

    def __init__(self, spectrum: Spectrum, system: System) -> None:
        # About the shape that participants have in any heavy system.
        super().__init__(spectrum, False, a1=Free(-3.7), a2=Free(1.5), a3=Free(-3.5))
        self._profile = system.profile

    def mixture(self, values: Values) -> Mixture:
        exponent = np.polyval([values["a3"], values["a2"], values["a1"], 0], slice_middles())
        # A cubic that turned upwards would put peripheral events among the central ones.
        activity = np.exp(np.minimum.accumulate(np.minimum(exponent, 0)))
        return self._mixture(values, activity, np.full(SLICES, 1 / SLICES), self._profile)


def _sources(values: Values, npart: Any, ncoll: Any) -> Any:
    return values["f"] * npart + (1 - values["f"]) * ncoll

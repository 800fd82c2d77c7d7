"""Fits a model to the spectrum, and judges the fit."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import approx_fprime, least_squares
from scipy.special import kl_div

from recochain.classes.mixture import Mixture
from recochain.classes.models import Model
from recochain.classes.spectrum import Spectrum
from recochain.errors import InputError

GOOD_CHI2_NDF = 3
# With very many events any model has a bad chi2, so a fit is refused by the size of its miss.
_LARGEST_MISS = 0.03
_FEWEST_EVENTS, _FEWEST_IN_BIN = 500, 20
_FEWEST_BINS, _MOST_BINS = 12, 500


@dataclass(frozen=True)
class Fit:
    """`total` is the number of events in the whole cross-section, and `total_error` is
    relative. `edges`, `observed`, `expected` and `pulls` cover the fitted range, in merged bins."""

    name: str
    parameters: dict[str, float]
    mixture: Mixture
    total: float
    total_error: float
    edges: np.ndarray
    observed: np.ndarray
    expected: np.ndarray
    pulls: np.ndarray
    ndf: int
    converged: bool

    @property
    def chi2_ndf(self) -> float:
        return float(np.sum(self.pulls**2) / self.ndf)

    @property
    def miss(self) -> float:
        """How far the model is from the data beyond chance, as a share of the fitted events."""
        beyond_chance = np.sqrt(max(1 - 1 / self.chi2_ndf, 0))
        differences = np.abs(self.observed - self.expected)
        return float(beyond_chance * differences.sum() / self.observed.sum())

    @property
    def failure(self) -> str | None:
        if not self.converged:
            return f"the {self.name} fit does not converge"
        if self.chi2_ndf > GOOD_CHI2_NDF and self.miss > _LARGEST_MISS:
            return f"the {self.name} fit fails: {self.quality}"
        return None

    @property
    def quality(self) -> str:
        return (
            f"from {self.edges[0]:.4g} to {self.edges[-1]:.4g}, chi2/ndf is {self.chi2_ndf:,.1f} "
            f"and the model is {self.miss:.1%} off the data"
        )


def fit_model(
    model: Model, spectrum: Spectrum, limits: tuple[float, float], total: float | None
) -> Fit:
    """Maximise the Poisson likelihood. Without a `total`, the fitted range sets it."""
    edges, observed, variances = _merged_bins(spectrum, *limits)

    def expect(point: np.ndarray) -> tuple[Mixture, float, np.ndarray]:
        mixture = model.mixture(dict(zip(model.free, point, strict=True)))
        shares = np.maximum(mixture.between(edges - spectrum.shift).sum(axis=1), 1e-15)
        events = total or observed.sum() / shares.sum()
        return mixture, events, events * shares

    def pulls(point: np.ndarray) -> np.ndarray:
        expected = expect(point)[2]
        # Weighted events count as the unweighted ones that would give the same error.
        deviance = 2 * np.maximum(kl_div(observed, expected), 0) * observed / variances
        return np.sign(observed - expected) * np.sqrt(deviance)

    start, *bounds = np.transpose(list(model.free.values()))
    # The soft loss keeps a few bins, such as a pile-up tail, from steering the fit.
    best = least_squares(
        pulls,
        start,
        bounds=bounds,
        x_scale="jac",
        loss="soft_l1",
        f_scale=3,
        ftol=1e-5,
        diff_step=1e-5,
        max_nfev=100,
    )
    values = dict(zip(model.free, best.x.tolist(), strict=True))
    mixture, events, expected = expect(best.x)
    total_error = 0.0
    if total is None:
        slopes = approx_fprime(best.x, lambda point: np.log(expect(point)[1]), 1e-5 * (best.x + 1))
        total_error = float(np.linalg.norm(slopes @ np.linalg.pinv(best.jac)))
    ndf = len(observed) - len(values) - (total is None)
    parameters = values | model.derived(values)
    return Fit(
        model.name,
        parameters,
        mixture,
        events,
        total_error,
        edges,
        observed,
        expected,
        best.fun,
        ndf,
        best.success,
    )


def _merged_bins(
    spectrum: Spectrum, low: float, high: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Edges, counts and variances between two values, with enough events in each bin."""
    edges, counts, variances = spectrum.edges, spectrum.counts[1:-1], spectrum.variances[1:-1]
    middles = (edges[1:] + edges[:-1]) / 2 - spectrum.shift
    filled = np.flatnonzero((middles >= low) & (middles <= high) & (variances > 0))
    # By the mean weight, since one bin's own weights are too few to judge by.
    effective = counts * counts[filled].sum() / max(variances[filled].sum(), 1e-300)
    if effective[filled].sum() < _FEWEST_EVENTS:
        raise InputError(
            f"{spectrum.name} has {effective[filled].sum():,.0f} events in the fit range, and a "
            f"fit needs {_FEWEST_EVENTS}; give more events, unnormalised, or a wider --fit-range"
        )
    first, stop = filled[0], filled[-1] + 1
    starts, gathered = [first], 0.0
    for index in range(first, stop):
        gathered += effective[index]
        if gathered >= _FEWEST_IN_BIN and (index + 1 - starts[-1]) * _MOST_BINS >= stop - first:
            starts.append(index + 1)
            gathered = 0
    # What is left over joins the last full bin.
    starts = starts[:-1]
    if len(starts) < _FEWEST_BINS or edges[stop] <= 0:
        raise InputError(
            f"{spectrum.name} has fewer than {_FEWEST_BINS} filled bins above zero in the fit "
            "range; give finer bins or a wider --fit-range, or use --method slice"
        )
    merged = (np.add.reduceat(column[:stop], starts) for column in (counts, variances))
    return edges[[*starts, stop]], next(merged), next(merged)

"""Whether an observable can order events by centrality at all."""

import numpy as np
from scipy.stats import binned_statistic

from recochain.classes.findings import Findings
from recochain.classes.spectrum import Spectrum
from recochain.errors import InputError

_B_BINS, _FEWEST_IN_BIN = 12, 10
# A turn counts when it is beyond chance, and large enough against the whole trend to matter.
_SIGMAS, _SMALLEST_TURN = 4, 0.03
_LARGEST_CENTRAL_FLOW = 0.001


def check_spectrum(spectrum: Spectrum, is_fitted: bool, findings: Findings) -> None:
    if np.count_nonzero(spectrum.counts[1:-1]) < 2:
        raise InputError(f"{spectrum.name} has the same value in all events; name another")
    central, peripheral = np.divide(spectrum.flows, spectrum.events)
    cause = f"{central:.2%} of the events lie beyond the central end of the axis of {spectrum.name}"
    if central > _LARGEST_CENTRAL_FLOW and is_fitted:
        findings.refuse(f"{cause}, where the fit needs them", "fill it with a wider range")
    elif central > _LARGEST_CENTRAL_FLOW:
        findings.warn(f"{cause}; they count as the most central")
    if peripheral > _LARGEST_CENTRAL_FLOW:
        findings.warn(
            f"{peripheral:.2%} of the events lie beyond the peripheral end of the axis of "
            f"{spectrum.name}; they count as the most peripheral"
        )


def check_shape(spectrum: Spectrum, findings: Findings) -> None:
    """Minimum-bias events crowd at the peripheral end, which shows the direction without a b."""
    central, peripheral = np.abs(np.diff([spectrum.value_at(s) for s in (0.02, 0.5, 0.98)]))
    if central < peripheral / 2:
        _refuse_direction(spectrum, "the shape of its spectrum", findings)


def check_truth(spectrum: Spectrum, values: np.ndarray, b: np.ndarray, findings: Findings) -> None:
    """Judge the observable and the sample by events whose true b is known."""
    _check_trend(spectrum, values, b, findings)
    # In minimum bias, events grow as b², whatever the largest b of the sample.
    median = np.median(b)
    inner, events = (b < median / 2).sum(), (b < median).sum()
    if abs(inner - events / 4) > max(0.05 * events, _SIGMAS * np.sqrt(events * 3 / 16)):
        findings.refuse(
            f"the sample is not minimum bias: of the events below b = {median:.1f} fm, "
            f"{inner / events:.0%} are below half of that, not 25%",
            "give events whose b is distributed as b db",
        )


def _check_trend(spectrum: Spectrum, values: np.ndarray, b: np.ndarray, findings: Findings) -> None:
    values = np.clip(values, *spectrum.edges[[0, -1]])
    count, mean, spread, at = (
        binned_statistic(b, of, statistic, _B_BINS).statistic
        for of, statistic in ((b, "count"), (values, "mean"), (values, "std"), (b, "mean"))
    )
    filled = count >= _FEWEST_IN_BIN
    if filled.sum() < 3:
        return
    mean, at, variance = mean[filled], at[filled], spread[filled] ** 2 / count[filled]
    # The step from each bin to each at a larger b, positive if it goes the wrong way.
    steps = np.triu(mean - mean[:, None]) * (-1 if spectrum.falling else 1)
    noise = _SIGMAS * np.sqrt(variance + variance[:, None])
    steps[np.abs(steps) <= np.maximum(noise, _SMALLEST_TURN * np.ptp(mean))] = 0
    if not steps.any():
        findings.refuse(f"{spectrum.name} does not depend on the true b", "name another observable")
    elif steps.min() >= 0:
        _refuse_direction(spectrum, "the true b", findings)
    elif steps.max() > 0:
        turn = (np.argmax if np.argmax(mean) not in (0, len(mean) - 1) else np.argmin)(mean)
        course = (f"{mean[i]:.3g} at {at[i]:.1f} fm" for i in sorted({0, int(turn), len(at) - 1}))
        findings.refuse(
            f"{spectrum.name} is not monotonic in the true b: its mean is {', '.join(course)}",
            "name another observable",
        )


def _refuse_direction(spectrum: Spectrum, evidence: str, findings: Findings) -> None:
    way, remedy = ("rises", "leave out") if spectrum.falling else ("falls", "give")
    findings.refuse(f"by {evidence}, {spectrum.name} {way} with centrality", f"{remedy} --falling")

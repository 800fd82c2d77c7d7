"""The leading edge of the lag, which is a hit's time less that of light from the target.

The fastest pions make a step just after zero, and a plateau up to the rise of the nucleons.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize, sparse, special

from cee_tasks.calibration.equations import Equations
from recochain.errors import InputError
from recochain.strips.wall import Wall

# Where the step is at half its height at 0.5 GeV: between our QMD's and UrQMD's.
PION_LAG_NS = 0.22
# Slower beams make slower pions: at 0.3 GeV the step is 0.3 ns later.
_LOWEST_BEAM_ENERGY = 0.45
_BIN_NS = 0.04
_FITTED_SHARE = 0.025
_PLATEAU_NS = 0.6
_FEWEST_PIONS = 60
_WIDEST_NS = 0.3
# Stopping delays the peak. An edge of nucleons, taken for one of pions, would advance it.
_PEAK_AFTER_BEAM_NS = (-0.7, 1.5)
_STRIPS_PER_PATCH = 8
_PATCH_SPREAD_NS = 0.05


class Edge(NamedTuple):
    """`pions` and `others` count the hits on the plateau. `peak` is the most common lag."""

    lag: float
    width: float
    pions: float
    others: float
    peak: float


def fit_edge(lag: np.ndarray, beam_lag: float) -> Edge:
    """Fit the earliest hits with noise, and a smeared step to a plateau with a rising tail."""
    counts, bins = np.histogram(lag, 1000, np.median(lag) + np.array([-500, 500]) * _BIN_NS)
    centres = bins[:-1] + _BIN_NS / 2
    peak = centres[ndimage.gaussian_filter1d(counts.astype(float), 0.3 / _BIN_NS).argmax()]
    counts, centres = (values[centres > peak - beam_lag - 2] for values in (counts, centres))
    stop = max(np.searchsorted(np.cumsum(counts), _FITTED_SHARE * counts.sum()), 10)
    counts, times = counts[:stop], centres[:stop]

    def model(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        edge, width, slope = values[:3]
        noise, plateau, tail = np.exp(values[3:])
        step = special.ndtr((t - edge) / width)
        return step * plateau, noise + step * tail * np.exp(np.minimum(t - times[-1], 0) / slope)

    def deviance(values: np.ndarray) -> np.ndarray:
        expected = np.add(*model(times, values))
        return np.sign(counts - expected) * np.sqrt(2 * abs(special.kl_div(counts, expected)))

    heights = np.log((counts[-3:].mean() + 1) * np.array([1e-3, 0.1, 1]))
    bounds = [times[0], 0.05, 0.1, -10, -10, -10], [times[-1], 1, 0.6, 30, 30, 30]
    starts = np.linspace(times[0], times[-1], 7)[1:-1]
    fits = [
        optimize.least_squares(deviance, [start, 0.1, 0.3, *heights], bounds=bounds, max_nfev=50)
        for start in starts
    ]
    best = min(fits, key=lambda fit: fit.cost).x
    pions, others = np.sum(model(best[0] + np.arange(0, _PLATEAU_NS, _BIN_NS), best), 1)
    return Edge(best[0], best[1], pions, others, peak)


def edge_equations(strip: np.ndarray, lag: np.ndarray, edge: Edge, wall: Wall) -> Equations:
    """Steps in the strips' offsets that give each patch of the wall the common edge."""
    module = wall.strips.module
    row = np.arange(wall.n_strips) - np.searchsorted(module, module)
    patch_of = np.cumsum(row % _STRIPS_PER_PATCH == 0) - 1
    bins = edge.lag + np.arange(-1, _PLATEAU_NS + 0.2, _BIN_NS)
    early = (lag > bins[0]) & (lag < bins[-1])
    strip, patches = strip[early], np.arange(patch_of[-1] + 2)
    counts = np.histogram2d(patch_of[strip], lag[early], [patches, bins])[0]
    steps = np.linspace(-0.8, 0.8, 161)
    since = bins[:-1] + _BIN_NS / 2 - edge.lag - steps[:, None]
    shapes = 0.01 + special.ndtr(since / min(edge.width, _WIDEST_NS / 2))
    chances = special.softmax(counts @ np.log(shapes / shapes.sum(1, keepdims=True)).T, axis=1)
    mean = chances @ steps
    errors = np.sqrt(chances @ steps**2 - mean**2 + _PATCH_SPREAD_NS**2)
    totals = counts.sum(1)
    shares = (1 / totals[patch_of[strip]], (patch_of[strip], strip))
    matrix = sparse.csr_array(shares, shape=(len(totals), wall.n_strips))
    usable = np.flatnonzero(totals >= 5)
    return Equations(matrix[usable], mean[usable], errors[usable])


def require_fast_beam(beam_energy: float) -> None:
    if beam_energy < _LOWEST_BEAM_ENERGY:
        raise InputError(
            f"a beam of {beam_energy:.3g} GeV per nucleon makes no pions fast enough to fix the "
            f"common offset; calibrate on a run at {_LOWEST_BEAM_ENERGY} GeV or more"
        )


def require_pion_edge(edge: Edge, beam_lag: float) -> None:
    """Refuse an edge that something other than pions could have made."""
    if edge.pions < max(_FEWEST_PIONS, edge.others) or edge.width > _WIDEST_NS:
        raise InputError(
            "no sharp leading edge of fast pions fixes the common offset (the best has "
            f"{edge.pions:.0f} hits over {edge.others:.0f} others, and a width of "
            f"{edge.width:.2f} ns); give more events or more central ones, and their start time "
            "with --map Event.t0=LEAF"
        )
    peak = edge.peak - edge.lag + PION_LAG_NS
    if not _PEAK_AFTER_BEAM_NS[0] < peak - beam_lag < _PEAK_AFTER_BEAM_NS[1]:
        raise InputError(
            f"by the leading edge, the hits peak {peak:.2f} ns after light, but the beam comes "
            f"{beam_lag:.2f} ns after it; check --beam-energy, and the target in --geometry"
        )

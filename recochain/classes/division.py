"""Divides the cross-section into classes, and describes each."""

from itertools import pairwise
from typing import Any

import numpy as np

from recochain.classes.findings import Findings
from recochain.classes.lookup import Lookup
from recochain.classes.normalisation import EVENT_COUNT, Normalised
from recochain.classes.options import ClassOptions
from recochain.classes.spectrum import Spectrum
from recochain.classes.system import System
from recochain.errors import InputError

Row = dict[str, Any]
_ROUNDING = 1e-9


def divide(
    spectrum: Spectrum,
    system: System,
    normalised: Normalised,
    options: ClassOptions,
    findings: Findings,
) -> tuple[Lookup, list[Row]]:
    edges, percentiles = _percentile_curve(spectrum, normalised)
    wanted = _reachable(np.array(options.edges), percentiles, spectrum.name, findings)
    borders = np.interp(wanted, percentiles, edges)
    borders[wanted == 0], borders[wanted == 100] = edges[0], edges[-1]
    # An integer goes to the class that has most of its bin. In centred bins it does so unaided.
    borders = np.ceil(borders - 0.5).astype(int) if spectrum.shift else borders
    lookup = Lookup(
        edges=edges.tolist(),
        percentiles=np.minimum(percentiles, 100).tolist(),
        borders=borders.tolist(),
        open_ends=(bool(wanted[0] == 0), bool(wanted[-1] == 100)),
        shift=spectrum.shift,
    )
    # Where the borders really cut, as values of a model: between two integers.
    cuts = np.ceil(lookup.cuts) - 0.5 if spectrum.integer else lookup.cuts
    rising = spectrum.central_first
    reached = np.interp(cuts + spectrum.shift, edges[rising], lookup.percentiles[rising])
    reached = np.where(np.isinf(cuts), wanted, reached)
    if options.method == "slice" or normalised.fit is None:
        moments = system.sharp_moments(reached / 100)
    else:
        weights = normalised.fit.mixture.between(cuts)
        held = weights.sum(axis=1)
        moments = normalised.fit.mixture.moments @ weights.T / np.where(held > 0, held, np.nan)
    rows = [
        {
            "percentiles": span,
            "low": min(ends),
            "high": max(ends),
            "share": share,
            "mean_b": b,
            "std_b": np.sqrt(np.maximum(b2 - b**2, 0)),
            "npart": npart,
            "ncoll": ncoll,
        }
        for span, ends, share, (b, b2, npart, ncoll) in zip(
            pairwise(wanted), pairwise(borders), np.diff(reached), moments.T, strict=True
        )
    ]
    before = np.interp(cuts + spectrum.shift, spectrum.edges, spectrum.more_central())
    before = np.where(np.isinf(cuts), wanted / 100 * spectrum.events, before)
    for row, events in zip(rows, np.diff(before), strict=True):
        expected = row["share"] / 100 * normalised.total
        row["efficiency"] = events / expected if expected > 0 else np.nan
    if sparse := [label(row) for row in rows if row["efficiency"] < 0.5]:
        findings.warn(f"under half of the events of {', '.join(sparse)} were recorded")
    if empty := [label(row) for row in rows if row["share"] <= 0]:
        findings.warn(f"no value of {spectrum.name} falls in {', '.join(empty)}; widen the --edges")
    return lookup, rows


def label(row: Row) -> str:
    return "{:g}-{:g}%".format(*row["percentiles"])


def _percentile_curve(spectrum: Spectrum, normalised: Normalised) -> tuple[np.ndarray, np.ndarray]:
    """Edges and their percentiles, from the central end and without empty bins at the ends."""
    order, fit = spectrum.central_first, normalised.fit
    edges = spectrum.edges[order]
    shares = spectrum.more_central()[order] / normalised.total
    if fit is not None and normalised.origin != EVENT_COUNT:
        # Beyond the fitted range the data are incomplete, so the model takes over.
        last = int(np.flatnonzero(edges == fit.edges[order][-1])[0])
        steps = fit.mixture.between(edges[last:] - spectrum.shift).sum(axis=1)
        shares[last + 1 :] = shares[last] + np.cumsum(steps)
    filled = np.flatnonzero(np.diff(shares) > 0)
    kept = slice(filled[0], filled[-1] + 2)
    return edges[kept], 100 * shares[kept]


def _reachable(
    wanted: np.ndarray, percentiles: np.ndarray, name: str, findings: Findings
) -> np.ndarray:
    """The class edges that can be placed. The last class takes what lies beyond the others."""
    first, last = percentiles[[0, -1]]
    if ((wanted > 0) & (wanted < first)).any():
        raise InputError(
            f"the most central {first:.3g}% lie beyond the axis of {name}, and a class edge lies "
            "among them; fill it with a wider range"
        )
    placed = (wanted <= last + _ROUNDING) | (wanted == 100)
    if placed.all():
        return wanted
    cause = f"the bins of {name} reach only {last:.3g}% of the cross-section"
    if placed.sum() < 2:
        raise InputError(f"{cause}; give more central --edges")
    findings.warn(f"{cause}, so the edges from {wanted[~placed][0]:g}% are left out")
    return wanted[placed]

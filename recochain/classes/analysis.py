"""Centrality classes from the spectrum of one observable."""

import logging
import os
from typing import Any

import numpy as np

from recochain import __version__
from recochain.classes import page, suitability
from recochain.classes.division import Row, divide, label
from recochain.classes.findings import Findings
from recochain.classes.fit import Fit
from recochain.classes.histogram_input import read_histogram
from recochain.classes.lookup import Lookup
from recochain.classes.normalisation import normalise, stated_total
from recochain.classes.options import ClassOptions
from recochain.classes.spectrum import Spectrum
from recochain.classes.system import describe_system
from recochain.classes.tables import load_tables
from recochain.classes.tree_input import Events, bin_values, read_events
from recochain.io.inputs import expand, paths_of
from recochain.report import Report
from recochain.source import Source

_LARGEST_BIAS = 0.5
# A sample with less of the cross-section than this can have any shape.
_TRIGGERED_SHARE = 0.5


def centrality_classes(
    inputs: Any, output: str | os.PathLike[str], **settings: Any
) -> dict[str, Any]:
    """Write report.html and metrics.json into the folder `output`, and return the metrics.

    `inputs` are files with a `histogram`, or files or a `Source` with an `observable`. The
    settings are the fields of `ClassOptions`. Warnings are logged, and kept in the metrics.
    """
    options = ClassOptions(**settings)
    name = options.histogram or options.observable or ""
    report = Report(f"Centrality classes from {name}", output, options.overwrite)
    findings, tables = Findings(options.check_inputs), load_tables(options.geometry)
    tables.check_name(name, findings)
    spectrum, truth = _read(inputs, name, options, findings)
    system = describe_system(options, tables, findings)
    normalised = normalise(spectrum, system, options, findings)
    lookup, rows = divide(spectrum, system, normalised, options, findings)
    if truth:
        _add_truth(rows, lookup, truth, findings)
    fit = normalised.fit
    metrics = {
        "method": options.method,
        "chi2_ndf": fit and fit.chi2_ndf,
        "classes": rows,
        "events": spectrum.events,
        "efficiency": spectrum.events / normalised.total,
        "normalisation": normalised.origin,
        **system.record,
        "fit": fit and _describe(fit),
        "warnings": findings.warnings,
        "inputs": inputs.paths() if isinstance(inputs, Source) else paths_of(expand(inputs)),
        "options": options.model_dump(mode="json", exclude={"overwrite"}, warnings=False),
        "version": __version__,
        "lookup": lookup.model_dump(),
    }
    page.fill(report, metrics, spectrum, fit)
    stored = report.write(metrics)
    for warning in findings.warnings:
        logging.getLogger(__name__).warning("warning: %s", warning)
    return stored


def _read(
    inputs: Any, name: str, options: ClassOptions, findings: Findings
) -> tuple[Spectrum, Events | None]:
    """The spectrum, and the events whose true b is known."""
    truth = None
    if options.histogram:
        spectrum = read_histogram(inputs, name, options)
    else:
        events = read_events(inputs, name, options, findings)
        spectrum = bin_values(events.values, name, options)
        known = events.where(np.isfinite(events.b))
        # A constant b is a header that nobody filled.
        truth = known if len(np.unique(known.b)) > 1 else None
    suitability.check_spectrum(spectrum, options.method != "slice", findings)
    if truth:
        suitability.check_truth(spectrum, truth.values, truth.b, findings)
    elif spectrum.events > _TRIGGERED_SHARE * stated_total(spectrum, options)[0]:
        suitability.check_shape(spectrum, findings)
    return spectrum, truth


def _add_truth(rows: list[Row], lookup: Lookup, truth: Events, findings: Findings) -> None:
    indices, biased = lookup.index(truth.values), []
    for index, row in enumerate(rows):
        b = truth.b[indices == index]
        mean, width = (b.mean(), b.std()) if len(b) > 1 else (np.nan, np.nan)
        row.update(true_mean_b=mean, true_std_b=width)
        if abs(mean - row["mean_b"]) > _LARGEST_BIAS + 3 * width / np.sqrt(max(len(b), 1)):
            biased.append(label(row))
    if biased:
        findings.warn(f"mean b is over {_LARGEST_BIAS} fm from the truth in {', '.join(biased)}")


def _describe(fit: Fit) -> dict[str, Any]:
    return {
        "model": fit.name,
        "parameters": fit.parameters,
        "range": fit.edges[[0, -1]],
        "ndf": fit.ndf,
        "miss": fit.miss,
        "total_error": fit.total_error,
    }

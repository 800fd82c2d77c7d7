"""The classes as a table, and the report's page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recochain.classes.division import Row, label
from recochain.classes.fit import Fit
from recochain.classes.spectrum import Spectrum
from recochain.report import Report, new_figure, plain_label

_COLUMNS = {
    "low": ("From", ".6g"),
    "high": ("Below", ".6g"),
    "share": ("Share, %", ".2f"),
    "efficiency": ("Recorded", ".0%"),
    "mean_b": ("Mean b, fm", ".2f"),
    "std_b": ("Width, fm", ".2f"),
    "npart": ("Npart", ".1f"),
    "ncoll": ("Ncoll", ".1f"),
    "true_mean_b": ("True mean b", ".2f"),
    "true_std_b": ("True width", ".2f"),
}
_MOST_DRAWN_BINS = 600


def class_table(rows: list[Row]) -> tuple[list[str], list[list[str]]]:
    """A header and its rows, without the columns that are unknown."""
    shown = {key: how for key, how in _COLUMNS.items() if any(_has(row, key) for row in rows)}
    cells = [
        [label(row), *(format(row[k], f) if _has(row, k) else "" for k, (_, f) in shown.items())]
        for row in rows
    ]
    return ["Class", *(title for title, _ in shown.values())], cells


def summary(metrics: Mapping[str, Any]) -> list[str]:
    lines = [
        f"{metrics['events']:,.0f} events are {metrics['efficiency']:.1%} of the cross-section, "
        f"by the {metrics['normalisation']}."
    ]
    if metrics["cross_section"]:
        origin = {"user": "as given", "glauber": "from the Glauber model"}
        lines.append(
            f"The cross-section is {metrics['cross_section']:.2f} b, "
            f"{origin[metrics['cross_section_from']]}."
        )
    if fit := metrics["fit"]:
        values = ", ".join(f"{name} = {value:.4g}" for name, value in fit["parameters"].items())
        lines.append(
            "{} fit from {:.4g} to {:.4g}: ".format(fit["model"], *fit["range"])
            + f"chi2/ndf = {metrics['chi2_ndf']:.2f}, ndf = {fit['ndf']}; {values}."
        )
    return lines


def fill(report: Report, metrics: Mapping[str, Any], spectrum: Spectrum, fit: Fit | None) -> None:
    rows = metrics["classes"]
    for warning in metrics["warnings"]:
        report.warning(f"Warning: {warning}.")
    for line in summary(metrics):
        report.text(line)
    if system := metrics["system"]:
        report.text(f"{system['name']}, with {system['sigma_nn']:.1f} mb between nucleons:")
        report.table(list(system["nuclei"][0]), [_rounded(n) for n in system["nuclei"]])
    report.heading("Classes")
    report.table(*class_table(rows))
    has_b = any(_has(row, "mean_b") for row in rows)
    if has_b and metrics["method"] == "slice":
        report.text("Slicing treats each class as a sharp range of b, so its widths are too small.")
    report.figure(
        _spectrum_figure(spectrum, rows, fit),
        "The spectrum, with the borders of the classes."
        + " The fit is dashed outside its range." * (fit is not None),
    )
    if has_b:
        report.figure(_b_figure(rows), "The mean b of each class. Bars show its width.")


def _has(row: Row, key: str) -> bool:
    return row.get(key) is not None and bool(np.isfinite(row[key]))


def _rounded(values: Mapping[str, float]) -> list[str]:
    return [f"{value:.5g}" for value in values.values()]


def _spectrum_figure(spectrum: Spectrum, rows: list[Row], fit: Fit | None) -> Any:
    layout: dict[str, Any] = {"rows": 2, "sharex": True, "height_ratios": [3, 1]} if fit else {}
    figure, panels = new_figure(1, **layout)
    top = panels[0]
    filled = np.flatnonzero(spectrum.counts[1:-1])
    first, stop = filled[0], filled[-1] + 1
    most = min(_MOST_DRAWN_BINS, 2 * np.sqrt(spectrum.events)) if spectrum.events > 1 else np.inf
    starts = np.arange(first, stop, max(int((stop - first) / most), 1))
    edges = spectrum.edges[[*starts, stop]]
    density = np.add.reduceat(spectrum.counts[1 : stop + 1], starts) / np.diff(edges)
    top.stairs(density, edges, color="black", label="Data")
    for row in rows[1:]:
        top.axvline(row["low" if spectrum.falling else "high"], color="grey", linewidth=0.5)
    for row in rows:
        if row["high"] - row["low"] > 0.025 * (edges[-1] - edges[0]):
            place = (row["low"] + row["high"]) / 2, 0.02
            style = {"rotation": 90, "ha": "center", "va": "bottom", "size": 7}
            top.annotate(label(row), place, xycoords=("data", "axes fraction"), **style)
    top.set(yscale="log", ylabel="Events per unit", ylim=(density[density > 0].min() / 5, None))
    if fit:
        middles = (edges[1:] + edges[:-1]) / 2
        model = fit.total * fit.mixture.between(edges - spectrum.shift).sum(axis=1) / np.diff(edges)
        inside = (middles > fit.edges[0]) & (middles < fit.edges[-1])
        top.plot(middles, model, "--", color="C3", linewidth=1)
        top.plot(middles[inside], model[inside], color="C3", label=f"{fit.name} fit")
        top.set_ylim(top=2 * max(model.max(), density.max()))
        top.legend()
        ratio = fit.observed / fit.expected
        panels[1].plot(
            (fit.edges[1:] + fit.edges[:-1]) / 2, ratio, ".", color="black", markersize=3
        )
        panels[1].axhline(1, color="C3")
        panels[1].set(ylabel="Data / fit", ylim=(0.7, 1.3))
    panels[-1].set_xlabel(plain_label(spectrum.name))
    return figure


def _b_figure(rows: list[Row]) -> Any:
    figure, (panel,) = new_figure()
    middles = np.mean([row["percentiles"] for row in rows], axis=1)
    for prefix, name, offset in (("", "Estimated", 0), ("true_", "True", 0.8)):
        if f"{prefix}mean_b" in rows[0]:
            mean, width = ([row[prefix + key] for row in rows] for key in ("mean_b", "std_b"))
            panel.errorbar(middles + offset, mean, width, fmt="o", label=name)
    panel.set(xlabel="Centrality, %", ylabel="b, fm", ylim=(0, None))
    panel.legend(loc="upper left")
    return figure

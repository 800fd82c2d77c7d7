"""The text and tables of the electron report. Figure numbers are the MPD paper's."""

import numpy as np

from mpd_tasks.evaluation import plots
from mpd_tasks.evaluation.plots import Figures
from recochain.report import Report


def headline(name: str, figures: Figures) -> str:
    found = [f"efficiency {percent(figures, 'efficiency')}", f"purity {percent(figures, 'purity')}"]
    if "working_point" in figures:
        found.insert(0, f"AUC {figures['auc']:.5f}; asked for {figures['working_point']}")
    if "efficiency_gain" in figures:
        found.append(f"{figures['efficiency_gain']:.2f} times the cuts' efficiency")
    return f"{name}: {', '.join(found).replace('±', '+-')}"


def percent(figures: Figures, key: str) -> str:
    value, error = figures.get(key, np.nan), figures.get(f"{key}_error", np.nan)
    digits = 1 + (error < 0.002)
    return "none" if np.isnan(value) else f"{100 * value:.{digits}f} ± {100 * error:.{digits}f}%"


def fill(report: Report, metrics: Figures) -> None:
    models, methods = metrics["models"], metrics["models"] | metrics["cuts"]
    scored = {name: figures for name, figures in models.items() if "roc" in figures}
    for warning in metrics["warnings"]:
        report.warning(warning)
    fraction = 100 * metrics["electron_fraction"]
    left_out = [f"{n:,} tracks {why}" for why, n in metrics["left_out"].items() if n]
    report.text(
        f"There are {metrics['tracks']:,} tracks, of which {fraction:.3g}% "
        f"by weight are electrons. Efficiency is over all electrons that pass the track cuts "
        f"({metrics['track_cuts']}), with or without TOF and ECal. Errors are statistical. "
        f"Left out: {'; '.join(left_out) or 'none'}."
    )
    _overview(report, methods)
    if any("scores" not in figures for figures in scored.values()):
        report.text(
            "An imported model has no validation curves. For a purity or an efficiency, each half "
            "of these events sets its thresholds for the other half."
        )
    if not metrics["cuts"]:
        report.text("There are no cuts to compare with, as the first model has no dE/dx bands.")
    report.heading("Against momentum")
    figure = plots.against_momentum(methods, dashed=metrics["cuts"])
    report.figure(figure, "Efficiency and purity, with the cuts dashed (figures 2, 6, 8 and 9).")
    _by_interval(report, methods)
    if scored:
        report.heading("Scores")
        plots.roc_and_reliability(report, scored, metrics["cuts"])
    if trained := {name: figures for name, figures in scored.items() if "scores" in figures}:
        plots.score_distributions(report, trained)
        report.heading("Rankings of the inputs")
        plots.rankings(report, trained)
    if metrics.get("variations"):
        report.heading("Stability")
        _stability(report, methods, metrics["variations"])


def _overview(report: Report, methods: Figures) -> None:
    shares = {"efficiency": "Efficiency", "purity": "Purity"}
    if all("efficiency_conversions" in figures for figures in methods.values()):
        shares["efficiency_conversions"] = "Conversion electrons"
        shares["efficiency_other_electrons"] = "Other electrons"
    numbers = {"auc": ("AUC", 5), "efficiency_gain": ("Gain", 2), "pair_gain": ("Pair gain", 2)}
    report.table(
        ["Method", "Asked for", *shares.values(), *(title for title, _ in numbers.values())],
        (
            [
                name,
                figures.get("working_point", ""),
                *(percent(figures, key) for key in shares),
                *(f"{figures[k]:.{n}f}" if k in figures else "" for k, (_, n) in numbers.items()),
            ]
            for name, figures in methods.items()
        ),
    )
    report.text(
        "Gains are in efficiency, over the last row's cuts, for methods about as pure or purer. "
        "That of dielectron pairs is the square "
        "of the gain for one electron, without conversions where they are known."
    )


def _by_interval(report: Report, methods: Figures) -> None:
    intervals = next(iter(methods.values()))["intervals"]
    header = ["{:g} to {:g}".format(*row["p"]) for row in intervals]
    for key in ("efficiency", "purity"):
        rows = [
            [name, *(percent(r, key) for r in each["intervals"])] for name, each in methods.items()
        ]
        counted = [["electrons tested", *(f"{row['electrons']:,}" for row in intervals)]]
        report.table([f"{key.title()}, by p", *header], rows + counted * (key == "efficiency"))


def _stability(report: Report, methods: Figures, variations: Figures) -> None:
    report.text(
        "Efficiency and purity when the tracks change, and the models, thresholds and bands do not."
    )
    names = list(next(iter(variations.values())))
    report.table(
        ["Detector", *(f"{name}: {key}" for name in names for key in ("efficiency", "purity"))],
        (
            [variation, *(percent(row[n], key) for n in names for key in ("efficiency", "purity"))]
            for variation, row in {"nominal": methods, **variations}.items()
        ),
    )

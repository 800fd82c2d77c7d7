"""The text, tables and plots of the centrality report. Figure numbers are the CEE paper's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from cee_tasks.evaluation.metrics import BIN_FM, CLASS_EDGES, QUANTILES, Outcome, profile
from recochain.report import Report, new_figure, panel_grid, plain_label

Models = Mapping[str, Mapping[str, Any]]
_PRIORS = {"bdb": "b db", "flat": "uniform"}
_TRUE_B, _ESTIMATE = "true b (fm)", "estimated b (fm)"


def headline(name: str, figures: Mapping[str, Any], prior: str) -> str:
    return (
        f"{name}: MAE {figures['mae']:.3f} +- {figures['mae_error']:.3f} fm and coverage "
        f"{figures['coverage']:.1%} on {figures['events']:,} events, with {_PRIORS[prior]} weights"
    )


def fill(
    report: Report,
    metrics: Mapping[str, Any],
    outcomes: Mapping[str, Outcome],
    observables: Mapping[str, np.ndarray],
) -> None:
    models, weights = metrics["models"], f"{_PRIORS[metrics['prior']]} weights"
    for warning in metrics["warnings"]:
        report.warning(warning)
    low, high = metrics["b_range"]
    report.text(f"The true b runs from {low:.1f} to {high:.1f} fm. Errors are statistical.")
    for prior, words in _PRIORS.items():
        report.heading(f"With {words} weights")
        _table(report, "Model", {name: figures[prior] for name, figures in models.items()})
    if any(each["reactions"]["events"] < each["events"] for each in models.values()):
        report.heading(f"Only events with a collision, with {weights}")
        _table(report, "Model", {name: figures["reactions"] for name, figures in models.items()})
    report.heading("Errors against b")
    _errors(report, models)
    _scatter(report, outcomes, weights)
    report.heading("Intervals")
    _coverage(report, models, weights)
    report.heading("Correlations")
    _correlations(report, outcomes, observables)
    for name, figures in models.items():
        report.heading(f"Classes of {name}")
        _classes(report, figures, weights)
        if "variations" in figures:
            report.heading(f"{name} on a worse detector, with {weights}")
            _table(report, "Detector", figures["variations"])


def _table(report: Report, what: str, rows: Models) -> None:
    columns = {
        "mae": "MAE (fm)",
        "mse": "MSE (fm²)",
        "r2": "R²",
        "bias": "Bias (fm)",
        "coverage": "Coverage",
    }
    report.table(
        [what, "Events", *columns.values()],
        (
            [name, f"{r['events']:,}", *(f"{r[k]:.3f} ± {r[f'{k}_error']:.3f}" for k in columns)]
            for name, r in rows.items()
        ),
    )


def _points(panel: Any, curve: Mapping[str, Any], label: str, **style: Any) -> None:
    style = {"marker": "o", "markersize": 3, "linewidth": 1} | style
    panel.errorbar(curve["b"], curve["mean"], curve["error"], label=plain_label(label), **style)


def _errors(report: Report, models: Models) -> None:
    figure, (mae, bias, relative) = new_figure(3)
    for name, figures in models.items():
        curve = figures["bias_against_b"]
        _points(mae, figures["mae_against_b"], name)
        _points(bias, curve, name)
        ratios = {key: np.divide(curve[key], curve["b"]) for key in ("mean", "error")}
        _points(relative, curve | ratios, name)
    mae.set(xlabel=_TRUE_B, ylabel="MAE (fm)", ylim=0)
    bias.set(xlabel=_TRUE_B, ylabel="estimated minus true b (fm)")
    relative.set(xlabel=_TRUE_B, ylabel="bias / b", ylim=(-0.25, 1))
    for panel in (bias, relative):
        panel.axhline(0, color="grey", linewidth=0.5)
    relative.legend(fontsize="small")
    report.figure(
        figure,
        "MAE and bias against the true b (figures 7 and 8). Estimates stay inside the range of "
        "the training, so they are biased inwards at its ends.",
    )


def _scatter(report: Report, outcomes: Mapping[str, Outcome], weights: str) -> None:
    figure, panels = panel_grid(len(outcomes))
    for panel, (name, each) in zip(panels, outcomes.items(), strict=True):
        # Edges between the values of a 0.1 fm grid.
        edges = np.arange(-0.05, max(each.true.max(), each.b.max()) + 0.4, 0.2)
        *_, mesh = panel.hist2d(each.true, each.b, edges, weights=each.weights, norm=LogNorm(0.1))
        figure.colorbar(mesh, label="events")
        panel.axline((0, 0), slope=1, color="red", linewidth=0.6)
        panel.set(xlabel=_TRUE_B, ylabel=_ESTIMATE, title=plain_label(name))
    report.figure(figure, f"Estimated against true b, with {weights} (figure 9).")


def _coverage(report: Report, models: Models, weights: str) -> None:
    figure, (panel,) = new_figure()
    for name, figures in models.items():
        _points(panel, figures["coverage_against_estimate"], name)
    panel.axhline(QUANTILES[2] - QUANTILES[0], color="grey", linewidth=0.8)
    panel.set(xlabel=_ESTIMATE, ylabel="share between b_low and b_high", ylim=(0.3, 1))
    panel.legend(fontsize="small", ncols=2)
    report.figure(
        figure,
        f"Coverage against the estimate, with {weights}. It is 68% when the weights and the range "
        "of b are those that the model was trained with.",
    )


def _correlations(
    report: Report, outcomes: Mapping[str, Outcome], observables: Mapping[str, np.ndarray]
) -> None:
    figure, panels = panel_grid(len(observables))
    first = next(iter(outcomes.values()))
    for panel, (label, values) in zip(panels, observables.items(), strict=True):
        for name, each in outcomes.items():
            _points(panel, profile(each.b, values[each.answered], each.weights), name)
        truth = profile(first.true, values[first.answered], first.weights)
        _points(panel, truth, "true b", color="black", marker="", linestyle="--")
        panel.set(xlabel="true or estimated b (fm)", ylabel=f"mean {label}", ylim=0)
    panels[0].legend(fontsize="small")
    report.figure(figure, "Features of the collision against true and estimated b (figure 10).")


def _classes(report: Report, figures: Mapping[str, Any], weights: str) -> None:
    barn = figures["cross_section"]
    whole = (
        f"a cross-section of {barn:.2f} b"
        if barn
        else "this sample, as the model has no cross-section"
    )
    report.text(
        f"Classes are shares of {whole}, and leave out events without a collision. Purity is the "
        f"share of a class's events whose true b belongs to it, with {weights}."
    )
    if len(figures["classes"]) < len(CLASS_EDGES) - 1:
        report.text("Classes that reach beyond this sample's range of b are left out.")
    figure, (panel,) = new_figure()
    rows = []
    for each in filter(lambda each: each["share"], figures["classes"]):
        name = "{}-{}%".format(*each["percentiles"])
        rows.append(
            [
                name,
                "{:.2f} to {:.2f}".format(*each["b_range"]),
                f"{each['share']:.1f}%",
                f"{each['mean_b']:.2f}",
                f"{each['std_b']:.2f}",
                f"{each['purity']:.0%}",
            ]
        )
        density = np.divide(each["true_b"], BIN_FM)
        panel.stairs(density, BIN_FM * np.arange(len(density) + 1), label=name)
    if not rows:
        return
    header = ["Class", "Estimated b (fm)", "Events", "Mean true b (fm)", "Width (fm)", "Purity"]
    report.table(header, rows)
    panel.set(xlabel=_TRUE_B, ylabel="share of the class per fm")
    figure.legend(fontsize="small", loc="outside right upper")
    report.figure(figure, "The true b in each class.")

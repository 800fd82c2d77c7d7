"""The plots of the electron report. Figure numbers are the MPD paper's."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from recochain.report import Report, new_figure, panel_grid, plain_label

Figures = Mapping[str, Any]
_JOINED_BINS = 4


def plain_log_axis(axis: Any) -> None:
    axis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter="")


def against_momentum(methods: Figures, dashed: Container[str], axis: str = "p") -> Figure:
    figure, (efficiency, purity, close_up) = new_figure(3)
    for name, figures in methods.items():
        rows = figures["against_p"]
        p = [np.sqrt(np.prod(row["p"])) for row in rows]
        style = {"marker": "o", "markersize": 3, "linewidth": 1, "label": plain_label(name)}
        style["linestyle"] = "--" if name in dashed else "-"
        for panel, key in ((efficiency, "efficiency"), (purity, "purity"), (close_up, "purity")):
            panel.errorbar(p, *([row[k] for row in rows] for k in (key, f"{key}_error")), **style)
            panel.set(xlabel=axis, ylabel=key, xscale="log", ylim=(0, 1.02))
            plain_log_axis(panel.xaxis)
    close_up.set(ylim=(0.95, 1.002), ylabel="purity, close up")
    figure.legend(*efficiency.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def score_distributions(report: Report, models: Figures) -> None:
    figure, panels = panel_grid(len(models))
    for panel, (name, figures) in zip(panels, models.items(), strict=True):
        edges = figures["scores"]["log_odds"][::_JOINED_BINS]
        for colour, (kind, value) in zip(("C0", "C3"), figures["ks_p_values"].items(), strict=True):
            training, test = (
                np.reshape(figures["scores"][part][kind]["shares"], (-1, _JOINED_BINS)).sum(1)
                for part in ("training", "test")
            )
            panel.stairs(training, edges, color=colour, fill=True, alpha=0.3)
            label = f"{kind}, KS p = {value:.2g}"
            panel.plot((edges[1:] + edges[:-1]) / 2, test, ".", color=colour, label=label)
        panel.set(xlabel="log odds of the score", ylabel="share", title=plain_label(name))
        panel.set(yscale="log", ylim=(1e-7, 30))
        panel.legend(fontsize="small", loc="upper right")
    report.figure(
        figure,
        "Scores of the training tracks, shaded, and of these, as points (figure 5). The "
        "Kolmogorov-Smirnov test follows the bulk, not the tail that sets the purity.",
    )


def roc_and_reliability(report: Report, models: Figures, cuts: Figures) -> None:
    figure, (roc, reliability) = new_figure(2)
    for name, figures in models.items():
        roc.plot(*figures["roc"].values(), label=plain_label(name))
        columns = (
            [row[key] for row in figures.get("reliability", ())]
            for key in ("score", "electrons", "error")
        )
        reliability.errorbar(*columns, marker="o", markersize=3, linewidth=1)
    for name, figures in cuts.items():
        roc.plot(figures["efficiency"], figures["hadron_efficiency"], "s", label=name)
    roc.set(xlabel="electron efficiency", ylabel="hadron efficiency", ylim=(1e-6, 1), yscale="log")
    roc.legend(fontsize="x-small")
    limits = (5e-4, 1 - 5e-4)
    reliability.plot(limits, limits, color="grey", linewidth=0.6)
    reliability.set(xlim=limits, ylim=limits, xscale="logit", yscale="logit")
    reliability.xaxis.set_major_formatter("{x:g}")
    reliability.yaxis.set_major_formatter("{x:g}")
    reliability.set(xlabel="score", ylabel="share of electrons")
    report.figure(
        figure,
        "ROC, with one threshold for all momenta, and the calibration of the score, which lies on "
        "the diagonal in the mix of the training.",
    )


def rankings(report: Report, models: Figures) -> None:
    for name, figures in models.items():
        figure, (own, permuted) = new_figure(2)
        key = "permutation_importance"
        rows = [row for row in figures["intervals"] if key in row]
        inputs = list(dict.fromkeys(n for row in figures["rankings"] for n in row["ranking"]))
        is_trees = figures["kind"].startswith("bdt")
        _shares(own, inputs, figures["rankings"], "ranking")
        _shares(permuted, inputs, rows, key)
        own.set(title="gain of the splits" if is_trees else "squared first-layer weights")
        permuted.set(title="permutation importance")
        report.figure(figure, f"{name}: each input's share, in percent, by momentum (figure 7).")


def _shares(panel: Any, inputs: Sequence[str], rows: Sequence[Figures], key: str) -> None:
    if not rows:
        return
    table = 100 * np.array([[row[key][name] for row in rows] for name in inputs])
    panel.imshow(table, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (y, x), value in np.ndenumerate(table):
        panel.text(x, y, f"{value:.0f}", ha="center", va="center", fontsize="small")
    ranges = ["{:g}-{:g}".format(*row["p"]) if row["p"][1] else "all" for row in rows]
    panel.set_xticks(range(len(rows)), ranges, fontsize="x-small")
    panel.set_yticks(range(len(inputs)), map(plain_label, inputs), fontsize="small")

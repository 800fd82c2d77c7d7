"""CEE's part of `recochain demo`."""

from typing import Any

import numpy as np

from cee_tasks import chains, load_wall, simulate_cee
from cee_tasks.evaluation.display import draw_event
from cee_tasks.evaluation.metrics import Outcome, profile, summary
from recochain import Chain, Chunk
from recochain.report import Report, new_figure

FILES = "cee_sim.root", "cee_reco.root"
_MODEL, _EVENTS = "cee-uu-500", 1000
_SEED = 2027  # not one that the model was trained with
_SHOWN_FM = (2.0, 10.0)
_TIMES_NS = (10.0, 25.0)


def section(report: Report, options: dict[str, Any]) -> dict[str, Any]:
    simulated, reconstructed = (report.folder / name for name in FILES)
    simulate_cee(simulated, _EVENTS, seed=_SEED, **options)
    kept = ["ETofPoint", "ETofDigi", "ETofHit", "Centrality"]
    chains.reco().configure({"model": _MODEL}).run(simulated, reconstructed, keep=kept, **options)
    events = Chunk.concatenate(list(Chain(keep=kept).iterate(reconstructed, progress=False)))
    outcome = Outcome.of(events["Event"]["b"], np.ones(len(events)), events["Centrality"].columns)
    figures = summary(outcome)
    headline = (
        f"on {figures['events']:,} U+U events with hits, {_MODEL} finds b with an MAE of "
        f"{figures['mae']:.2f} +- {figures['mae_error']:.2f} fm; {figures['coverage']:.0%} lie in "
        "its 68% interval."
    )
    report.heading("CEE: the impact parameter from the eTOF")
    report.text(f"Minimum-bias collisions at 0.5 GeV per nucleon, from the QMD: {headline}")
    _display(report, events)
    _estimates(report, outcome)
    return {"headline": headline, **figures}


def _display(report: Report, events: Chunk) -> None:
    figure, panels = new_figure(2, sharey=True)
    figure.set_size_inches(11, 3.4)
    for panel, b in zip(panels, _SHOWN_FM, strict=True):
        index = int(abs(events["Event"]["b"] - b).argmin())
        event = events.slice(index, index + 1)
        markers = draw_event(panel, load_wall(), event["ETofHit"], event["ETofPoint"], _TIMES_NS)
        found = {name: values[0] for name, values in event["Centrality"].columns.items()}
        panel.set_title(
            f"true b = {event['Event']['b'][0]:.1f} fm; estimated {found['b']:.1f} "
            f"({found['b_low']:.1f} to {found['b_high']:.1f}) fm; {len(event['ETofHit'])} hits",
            fontsize="medium",
        )
    panels[1].set_ylabel("")
    figure.colorbar(markers, ax=panels, label="hit time (ns)", extend="both", shrink=0.8)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    report.figure(
        figure,
        "A central and a peripheral event on the eTOF wall, seen along the beam. The rectangles "
        "are its chambers. A particle often fires neighbouring strips.",
    )


def _estimates(report: Report, outcome: Outcome) -> None:
    figure, (scatter, errors) = new_figure(2)
    top = np.ceil(outcome.true.max())
    scatter.plot(outcome.true, outcome.b, ".", markersize=2, alpha=0.5, label="event")
    scatter.axline((0, 0), slope=1, color="black", linewidth=0.6, label="estimate = truth")
    scatter.set(xlabel="true b (fm)", ylabel="estimated b (fm)", xlim=(0, top), ylim=(0, top))
    means = {"mean absolute error": abs(outcome.miss), "bias, estimated minus true": outcome.miss}
    for name, values in means.items():
        curve = profile(outcome.true, values, outcome.weights, width=1.0)
        errors.errorbar(*curve.values(), xerr=0.5, fmt="o", markersize=3, linewidth=1, label=name)
    errors.axhline(0, color="grey", linewidth=0.5)
    errors.set(xlabel="true b (fm)", ylabel="error of b (fm)", xlim=(0, top))
    scatter.legend(markerscale=3)
    errors.legend()
    report.figure(
        figure,
        "Estimated against true b, with statistical errors. Estimates stay inside the range of "
        "the training, so they are biased inwards at its ends. Beyond 14 fm the nuclei often "
        "miss each other, and such events look alike.",
    )

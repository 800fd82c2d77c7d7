"""MPD's part of `recochain demo`."""

from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import LogNorm

from mpd_tasks import chains, simulate_mpd
from mpd_tasks.evaluation import plots
from mpd_tasks.evaluation.labelled import INTERVALS, Labelled
from mpd_tasks.evaluation.metrics import Binned, selection_figures
from mpd_tasks.evaluation.reading import TrackSample
from mpd_tasks.reco.cut_based_pid import CutBasedPID
from mpd_tasks.reco.electron_pid import ElectronPID
from recochain import RootSource
from recochain.engine.options import RunOptions
from recochain.report import Report, new_figure

FILES = "mpd_sim.root", "mpd_eid.root"
_MODEL, _USES, _SEED = "mpd-bibi-9.2", 40, 2027
_MOMENTUM = "p (GeV/c)"
_BANDS = {"π": (0.4, 1.0), "K": (0.22, 5.3), "p": (0.35, 9), "d": (0.75, 8), "e": (0.27, 2.3)}
# Stored, so that the demo needs no chromo. The model has not seen them.
_COLLISIONS = files("mpd_tasks.simulation") / "bibi_urqmd.root"


def section(report: Report, options: dict[str, Any]) -> dict[str, Any]:
    simulated, identified = (report.folder / name for name in FILES)
    simulate_mpd(simulated, inputs=_COLLISIONS, reuse=_USES, enrich=True, seed=_SEED, **options)
    chains.eid().configure({"model": _MODEL}).run(simulated, identified, **options)
    pid = ElectronPID(model=Path(_MODEL))
    names, meaning = pid.graph.inputs, pid.meaning
    with closing(RootSource(identified)) as source:
        sample = TrackSample.read(
            [source], [*names, "pdg", "weight"], (), RunOptions(progress=False)
        )
    tracks = sample.labelled(names, meaning)[0]
    binned, selectors = (
        Binned(tracks, INTERVALS),
        {_MODEL: pid, "cuts": CutBasedPID(bands=pid.model)},
    )
    selected = {name: each.identify(tracks.columns)["selected"] for name, each in selectors.items()}
    figures = {name: selection_figures(rows, binned) for name, rows in selected.items()}
    model, cuts = figures.values()
    headline = (
        f"of {len(tracks):,} Bi+Bi tracks, {_MODEL} keeps {_in_words(model)}; cuts keep "
        f"{_in_words(cuts)}."
    )
    report.heading("MPD: electron identification")
    report.text(
        f"{len(np.unique(tracks.truth['uid']))} UrQMD collisions at 9.2 GeV, each decayed and "
        f"measured {_USES} times: {headline} The track cuts, in GeV/c and cm, are: "
        f"{meaning.stated_cuts()}."
    )
    _energy_loss(report, tracks, selected[_MODEL])
    report.figure(
        plots.against_momentum(figures, dashed=["cuts"], axis=_MOMENTUM),
        f"Efficiency and purity, with the model asked for {pid.request}, and cuts on the TPC, TOF "
        "and ECal. The efficiency falls where tracks miss the TOF, and where a hadron band crosses "
        "the electrons'. Errors are statistical, and take the uses of one collision as correlated.",
    )
    return {"headline": headline, **figures}


def _in_words(figures: dict[str, Any]) -> str:
    efficiency, purity = (
        f"{100 * figures[key]:.1f} +- {figures[f'{key}_error']:.1%}"
        for key in ("efficiency", "purity")
    )
    return f"{efficiency} of the electrons at {purity} purity"


def _energy_loss(report: Report, tracks: Labelled, selected: np.ndarray) -> None:
    figure, panels = new_figure(2, sharey=True)
    bins = np.geomspace(0.15, 3, 90), np.geomspace(0.8, 20, 90)
    for panel, title, rows in zip(
        panels,
        ("all tracks", "selected as electrons"),
        (tracks, tracks.take(selected)),
        strict=True,
    ):
        scale = LogNorm(0.1, len(tracks) / 200)
        *_, mesh = panel.hist2d(
            rows.p, rows.columns["dedx"], bins, weights=rows.weights, norm=scale
        )
        panel.set(title=title, xlabel=_MOMENTUM, xscale="log", yscale="log")
        plots.plain_log_axis(panel.xaxis)
        plots.plain_log_axis(panel.yaxis)
    panels[0].set_ylabel("dE/dx (keV/cm)")
    for name, place in _BANDS.items():
        panels[0].text(
            *place, name, ha="center", va="center", bbox={"fc": "white", "lw": 0, "pad": 1}
        )
    figure.colorbar(mesh, ax=panels, label="weighted tracks per bin", extend="both")
    report.figure(
        figure,
        "Energy loss in the TPC, before and after the model's selection. The sample is enriched in "
        "electrons and hadrons like them, and weights undo that.",
    )

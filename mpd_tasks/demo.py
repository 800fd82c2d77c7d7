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
from recochain.demonstration import Section
from recochain.engine.options import RunOptions
from recochain.report import Report, new_figure

_MODEL, _USES, _SEED = "mpd-bibi-9.2", 60, 2027
_MOMENTUM = "p (GeV/c)"
# Stored, so that the demo needs no chromo. The model has not seen them.
_COLLISIONS = files("mpd_tasks.simulation") / "bibi_urqmd.root"


def demo(report: Report, options: dict[str, Any]) -> Section:
    simulated, identified = report.folder / "mpd_sim.root", report.folder / "mpd_eid.root"
    simulate_mpd(simulated, inputs=_COLLISIONS, reuse=_USES, seed=_SEED, **options)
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
        f"of {len(tracks):,} Bi+Bi tracks, {_MODEL} keeps {model['efficiency']:.0%} of the "
        f"electrons at {model['purity']:.1%} purity; cuts keep {cuts['efficiency']:.0%} at "
        f"{cuts['purity']:.1%}."
    )
    report.heading("MPD: electron identification")
    report.text(
        f"{len(np.unique(tracks.truth['uid']))} UrQMD collisions at 9.2 GeV, each decayed and "
        f"measured {_USES} times: {headline} The track cuts are: {meaning.stated_cuts()}."
    )
    _energy_loss(report, tracks, selected[_MODEL])
    report.figure(
        plots.against_momentum(figures, dashed=["cuts"], axis=_MOMENTUM),
        f"Efficiency and purity, with the model asked for {pid.request}, and cuts on the TPC, TOF "
        "and ECal. Errors are statistical, and take the uses of one collision as correlated.",
    )
    return Section(headline, figures, (simulated, identified))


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
    figure.colorbar(mesh, ax=panels, label="weighted tracks per bin")
    report.figure(
        figure,
        "Energy loss in the TPC, before and after the model's selection. From below, the hadrons' "
        "bands are pions, kaons, protons and deuterons. Weights undo the excess of fast electrons.",
    )

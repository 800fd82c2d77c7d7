"""Makes the figure and the numbers of docs/mpd_simulation.md, from an enriched sample and the
generator file that it came from."""

import argparse
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.colors import LogNorm

from mpd_tasks import CutBasedPID, simulate_mpd, train_eid
from recochain import Chain, Chunk
from recochain.report import new_figure

FIGURE = Path(__file__).resolve().parents[1] / "docs" / "figures" / "mpd_dedx.png"
SAMPLINGS = {"--no-enhance": {"enhance": False}, "default": {}, "--enrich": {"enrich": True}}
CUTS = ("tpc", "tpc+tof", "tpc+tof+ecal")
EDGES = (0.15, 0.3, 0.6, 0.9, 1.2, 1.6, 5.0)


def draw(tracks, bands):
    """The paper's figure 1: dE/dx as the outer detectors' cuts are added."""
    centre, width = CutBasedPID(bands=bands).described[0].dedx["electron"].at(np.log(tracks["p"]))
    sigmas = (np.log(tracks["dedx"]) - centre) / width
    bins = np.geomspace(0.15, 3, 80), np.linspace(-10, 10, 80)
    figure, panels = new_figure(3, sharey=True)
    for panel, detectors in zip(panels, CUTS, strict=True):
        outer = CutBasedPID(bands=bands, detectors=detectors, tpc_sigmas=100, pion_sigmas=0)
        weights = tracks["weight"] * outer.identify(tracks.columns)["selected"] / tracks.n_events
        *_, shown = panel.hist2d(
            tracks["p"], sigmas, bins, weights=weights, norm=LogNorm(1e-6, 1), cmap="viridis"
        )
        panel.set(xscale="log", xlabel="p (GeV/c)", title=detectors.upper().replace("ECAL", "ECal"))
        panel.set_xticks([0.2, 0.5, 1, 2], ["0.2", "0.5", "1", "2"])
        panel.minorticks_off()
    panels[0].set_ylabel(r"dE/dx from the electrons' band ($\sigma$)")
    figure.colorbar(shown, ax=panels, label="tracks per event and bin")
    figure.savefig(FIGURE, dpi=90)


def tabulate(tracks, bands):
    p, weight, electron = tracks["p"], tracks.column("weight", float), abs(tracks["pdg"]) == 11
    passed = [
        CutBasedPID(bands=bands, detectors=detectors).identify(tracks.columns)["selected"]
        for detectors in CUTS
    ]
    print("| p (GeV/c) | Electron fraction | From conversions |", " | ".join(CUTS), "|")
    for low, high in [*pairwise(EDGES), (EDGES[0], EDGES[-1])]:
        own = weight * ((p >= low) & (p < high))
        electrons = own @ electron
        cells = [
            f"{low}-{high}",
            f"{electrons / own.sum():.3%}",
            f"{own @ tracks['conversion'] / electrons:.0%}",
        ]
        for selected in passed:
            right = own @ (selected & electron)
            cells.append(f"{right / electrons:.1%} at {right / (own @ selected):.1%}")
        print("|", " | ".join(cells), "|")


def speed(events, folder):
    for name, options in SAMPLINGS.items():
        options = {"inputs": events, "seed": 1, "overwrite": True, **options}
        simulate_mpd(folder / "speed.root", 10, **options)  # compiles the kernels
        summary = simulate_mpd(folder / "speed.root", 2000, **options)
        tracks = summary.tasks["BarrelResponse"].counters["tracks"] / summary.events_read
        print(f"{name}: {summary.events_read / summary.seconds:.0f} events/s, {tracks:.0f} tracks")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample")
    parser.add_argument("generator_file")
    args = parser.parse_args()
    tracks = Chunk.concatenate(list(Chain().iterate(args.sample, keep=["Track"])))["Track"]
    with TemporaryDirectory() as folder:
        bands = Path(folder) / "cuts.onnx"
        train_eid(args.sample, bands, kind="cuts")
        draw(tracks, bands)
        tabulate(tracks, bands)
        speed(args.generator_file, Path(folder))

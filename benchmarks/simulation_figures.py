"""Makes the figures and the numbers of docs/validation.md. It takes about ten minutes."""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LogNorm
from urqmd_cascade import cascade, final_states

from cee_tasks import Digitizer, HitBuilder, PhaseSpaceBinner, simulate_cee
from recochain import BoostToTarget, Chain, Chunk, Coalescence, QmdSource
from recochain.frames import beam_rapidity
from recochain.nuclei import masses_and_charges, nucleon_numbers

FIGURES = Path(__file__).resolve().parents[1] / "docs" / "figures"
COLOURS = {"soft": "#0072B2", "hard": "#D55E00", "UrQMD": "#333333"}
EXTENT = (-0.5, 1.5, 0, 1.5)
IMAGE_AXES = {"xlabel": r"$y_0 = y_{lab}/y_{beam}$", "ylabel": r"$p_T/m$"}
LIGHT = {"p": 2212, "d": 1000010020, "t": 1000010030, "3He": 1000020030, "4He": 1000020040}


def collect(tasks, source, keep=("Particle",)):
    return Chunk.concatenate(list(Chain(tasks).iterate(source, keep=keep, workers=2)))


def qmd(events, tasks=(), **options):
    return collect(tasks, QmdSource(events=events, seed=1, **options))


def panels(columns, rows=1, height=3.3):
    return plt.subplots(rows, columns, figsize=(3.8 * columns, height * rows), layout="constrained")


def save(figure, name):
    figure.savefig(FIGURES / f"{name}.png", dpi=100)


def profile(axis, x, y, edges, **style):
    groups = [y[np.digitize(x, edges) == i] for i in range(1, len(edges))]
    means = np.array([group.mean() for group in groups])
    errors = [group.std() / len(group) ** 0.5 for group in groups]
    axis.errorbar((edges[1:] + edges[:-1]) / 2, means, errors, marker="o", ms=3, **style)
    return means


def stability():
    figure, (bound, drift) = panels(2)
    for eos in ("soft", "hard"):
        for energy, line in ((0.2, "--"), (0.5, "-")):
            times, left = np.arange(0, 201, 40), []
            for time in times:
                rows = qmd(50, [Coalescence()], b=100.0, duration=time, eos=eos, beam_energy=energy)
                left.append(np.sort(nucleon_numbers(rows["Particle"]["pdg"]))[-100:].mean())
            bound.plot(times, left, line, color=COLOURS[eos], label=f"{eos}, {energy} AGeV")
            print(f"lone U-238, {eos}, {energy} AGeV: {left[-1]:.1f} nucleons left")
        for energy, line in ((1.2, "--"), (0.5, "-")):
            mev = 1e3 * qmd(300, b="flat", eos=eos, beam_energy=energy)["Event"]["energy_drift"]
            style = {"histtype": "step", "ls": line, "color": COLOURS[eos]}
            drift.hist(mev, 40, range=(-1, 0.4), label=f"{eos}, {energy} AGeV", **style)
            print(f"drift, {eos}, {energy} AGeV: mean {mev.mean():.2f}, worst {abs(mev).max():.2f}")
    bound.set(
        xlabel="time (fm/c)", ylabel="nucleons still bound", title="A lone U-238", ylim=(220, 240)
    )
    drift.set(
        xlabel="energy change (MeV per nucleon)", ylabel="events", title="U+U, b flat", yscale="log"
    )
    bound.legend(), drift.legend(loc="upper left")
    save(figure, "stability")


def gold():
    system = {"projectile": "Au", "target": "Au", "beam_energy": 0.4}
    half = beam_rapidity(0.4) / 2
    for eos in ("soft", "hard"):
        rows = qmd(1000, [Coalescence()], b_range=(0, 2), eos=eos, **system)["Particle"]
        found = {name: (rows["pdg"] == code).sum() / 1000 for name, code in LIGHT.items()}
        found |= {
            "Li": (rows["charge"] == 3).sum() / 1000,
            "charged": (rows["charge"] != 0).sum() / 1000,
        }
        minus, plus = ((rows["pdg"] == code).sum() / 1000 for code in (-211, 211))
        found |= {"pions": 1.5 * (minus + plus), "pi-/pi+": minus / plus}
        energy = np.sqrt(sum(rows[n].astype(float) ** 2 for n in ("px", "py", "pz", "mass")))
        charge = rows["charge"] * (rows["mass"] > 0.5)
        y_x, y_z = (np.arctanh(rows[name] / energy) for name in ("px", "pz"))
        found["varxz"] = (charge @ y_x**2) / (charge @ y_z**2)

        events = qmd(3000, [Coalescence()], b_range=(3.3, 6), eos=eos, **system)
        rows = events["Particle"].where(events["Particle"]["pdg"] == 2212)
        pt, plane = np.hypot(rows["px"], rows["py"]), events["Event"]["reaction_plane"]
        phi = np.arctan2(rows["py"], rows["px"]) - plane[rows.event_index]
        y0 = np.arcsinh(rows["pz"] / np.hypot(pt, rows["mass"])) / half
        fast = pt / rows["mass"] > 0.4 * np.sinh(half)
        middle = fast & (abs(y0) < 0.4)
        found["dv1/dy0"] = np.polyfit(y0[middle], np.cos(phi[middle]), 1)[0]
        found["v2"] = np.cos(2 * phi[fast & (abs(y0) < 0.2)]).mean()
        print(f"Au+Au, {eos}:", ", ".join(f"{name} {value:.3g}" for name, value in found.items()))


def beside_urqmd(n_events=1000):
    states = list(final_states(cascade((238, 92), 0.5), n_events, 12.0, "flat"))
    b, *columns = zip(*states, strict=True)
    event = np.repeat(np.arange(n_events), list(map(len, columns[0])))
    samples = {"UrQMD": (np.array(b), event, *map(np.concatenate, columns[:4]))}
    for eos in ("soft", "hard"):
        events = qmd(n_events, [BoostToTarget()], b="flat", b_range=(0, 12), eos=eos)
        rows = events["Particle"]
        samples[eos] = (
            events["Event"]["b"],
            rows.event_index,
            *(rows[n] for n in ("pdg", "px", "py", "pz")),
        )
    figure, (rapidity, transverse, pions) = panels(3)
    for name, (b, event, pdg, px, py, pz) in samples.items():
        pt, mass = np.hypot(px, py), masses_and_charges(pdg)[0]
        y0 = np.arcsinh(pz / np.hypot(pt, mass)) / beam_rapidity(0.5)
        style = {
            "color": COLOURS[name],
            "label": "UrQMD cascade" if name == "UrQMD" else f"QMD, {name}",
        }
        for (low, high), line in (((0, 3), "-"), ((6, 9), "--")):
            chosen = (b >= low) & (b < high)
            protons = chosen[event] & (pdg == 2212)
            for axis, values, limits in ((rapidity, y0, (-0.5, 1.5)), (transverse, pt, (0, 1.2))):
                counts, edges = np.histogram(values[protons], 30, limits)
                label = style["label"] if low == 0 else None
                axis.stairs(
                    counts / chosen.sum() / np.diff(edges),
                    edges,
                    color=style["color"],
                    ls=line,
                    label=label,
                )
            minus, plus = (
                (chosen[event] & (pdg == code)).sum() / chosen.sum() for code in (-211, 211)
            )
            print(
                f"{name}, b {low}-{high}: protons' y0 {y0[protons].mean():.3f} "
                f"+- {y0[protons].std():.3f}, "
                f"pT {pt[protons].mean():.3f}; pi- {minus:.1f}, pi+ {plus:.1f}"
            )
        yields = np.bincount(event, np.isin(pdg, (-211, 111, 211)), n_events)
        profile(pions, b, yields, np.arange(13.0), **style)
    title = "Protons: b < 3 fm, and 6-9 fm (dashed)"
    rapidity.set(xlabel=IMAGE_AXES["xlabel"], ylabel="$dN/dy_0$", title=title)
    transverse.set(xlabel="$p_T$ (GeV/c)", ylabel="$dN/dp_T$ (c/GeV)", title=title)
    pions.set(xlabel="b (fm)", ylabel="pions per event", title="Pions")
    transverse.legend(), pions.legend()
    save(figure, "urqmd")


def paper(work, n_events):
    simulate_cee(f"{work}/", n_events, seed=1, b="grid", workers=2, resume=True)
    binners = [PhaseSpaceBinner(), PhaseSpaceBinner(acceptance="forward", image="Forward")]
    events = collect(
        [Digitizer(), HitBuilder(), *binners],
        work,
        ["ETofPoint", "ETofHit", "PhaseSpace", "Forward"],
    )
    b, total, forward = (
        events["Event"]["b"],
        events["PhaseSpace"]["image"],
        events["Forward"]["image"],
    )
    time = events["ETofPoint"]["time"]
    print(f"points within 25 ns of the earliest: {np.mean(time < time.min() + 25):.2%}")

    figure, (space, multiplicity, strips) = panels(3, height=3.5)
    shown = space.imshow(
        total.mean(0).T,
        extent=EXTENT,
        origin="lower",
        aspect="auto",
        norm=LogNorm(1e-3),
        cmap="Blues",
    )
    share = forward.sum(0) / np.maximum(total.sum(0), 1)
    space.contour(share.T, [0.5], extent=EXTENT, colors=COLOURS["hard"])
    space.set(title="Figure 2; eTOF right of the line", **IMAGE_AXES)
    figure.colorbar(shown, label="accepted particles per event")
    counts, edges = events["ETofPoint"].counts, np.arange(-0.05, 12, 0.5)
    multiplicity.hist2d(b, counts, (edges, np.arange(-0.5, 80, 2)), cmap="Blues")
    means = profile(multiplicity, b, counts, edges, color=COLOURS["hard"], label="mean")
    multiplicity.set(xlabel="b (fm)", ylabel="particles on the eTOF", title="Figure 4")
    multiplicity.legend()
    print(
        "multiplicity:",
        {round(float(e) + 0.25, 2): round(float(m), 1) for e, m in zip(edges, means, strict=False)},
    )
    rates = np.bincount(events["ETofHit"]["strip"], minlength=672).reshape(7, 96) / len(b)
    shown = strips.imshow(rates.T, origin="lower", aspect="auto", norm=LogNorm(), cmap="Blues")
    strips.set(xlabel="column", ylabel="row", title="Figure 5")
    figure.colorbar(shown, label="hits per strip and event")
    save(figure, "etof")

    figure, axes = panels(4, 2, 2.9)
    for axis, value in zip(axes.flat, range(0, 13, 2), strict=False):
        image = total[abs(b - value) < 0.25].mean(0)
        shown = axis.imshow(
            image.T,
            extent=EXTENT,
            origin="lower",
            aspect="auto",
            norm=LogNorm(3e-3, 3),
            cmap="Blues",
        )
        axis.set(title=f"b = {value} fm", **IMAGE_AXES)
    one = total[np.isclose(b, 6)][0]
    axes[1, 3].imshow(
        one.T, extent=EXTENT, origin="lower", aspect="auto", norm=shown.norm, cmap="Blues"
    )
    axes[1, 3].set(title="One event at b = 6 fm", **IMAGE_AXES)
    figure.colorbar(shown, ax=axes, label="accepted particles per event")
    save(figure, "phase_space")


def reaction_range():
    header = qmd(4000)["Event"]
    reacts, b = header["collisions"] > 0, header["b"]
    barn = np.pi * b.max() ** 2 * reacts.mean() / 100
    print(
        f"b to {b.max():.1f} fm: {reacts.mean():.1%} react, {barn:.2f} b; "
        f"in the last 0.3 fm, {reacts[b > b.max() - 0.3].mean():.1%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=24_200)
    parser.add_argument("--work", default="build/validation")
    args = parser.parse_args()
    FIGURES.mkdir(exist_ok=True)
    reaction_range()
    paper(args.work, args.events)
    stability()
    gold()
    beside_urqmd()

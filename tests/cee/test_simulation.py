import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recochain
from cee_tasks import Digitizer, PhaseSpaceBinner, Transport, simulate_cee
from recochain import Chain, Coalescence, ConfigurationError, QmdSource
from recochain.descriptions import bundled
from support import UU, assert_same, branches, collect, write_tree

C, PROTON_MASS = 29.9792458, 0.938272
SPECTROMETER = """format = 1
field = {{ tesla = {tesla}, end = 120 }}
acceptance = {{ lowest_momentum = 0.2, lowest_pion_momentum = 0.05, barrel_angles = [25, 110] }}
air = {{ thickness = 0, z_over_a = 0.5, radiation_length = 36, excitation = 85 }}
layers = [
  {{ z = 0, thickness = {grams}, z_over_a = 0.49955, radiation_length = 42.7, excitation = 81 }},
]
"""


def vacuum(tesla=0, grams=0):
    """Empty but for graphite at the target."""
    Path("setup.toml").write_text(SPECTROMETER.format(tesla=tesla, grams=grams))
    return Transport(spectrometer="setup.toml")


def shoot(task, pdg, pz, px=0.0, py=0.0, times=1):
    fields = np.broadcast_arrays(pdg, px, py, pz, True)
    names = ("pdg", "px", "py", "pz", "primary")
    rows = {n: [np.atleast_1d(v).tolist()] * times for n, v in zip(names, fields, strict=True)}
    return collect([task], write_tree("in.root", {"Particle": rows}))


def test_a_straight_flight():
    points = shoot(vacuum(), [2112, 2212], 1.0, 0.2, -0.1)["ETofPoint"]
    p = np.sqrt(1.05)
    expected = {
        "x": 60,
        "y": -30,
        "z": 265,
        "time": 300 * p * np.hypot(p, PROTON_MASS) / p / C,
        "track": 1,
    }
    assert points.to_awkward()[0].tolist() == [pytest.approx(expected, rel=1e-5)]


def test_beam_velocity_ions_land_where_their_rigidity_says():
    points = shoot(
        Transport(), [1000922380, 1000010020, 2212], np.array([238, 2, 1]) * 1.09, times=200
    )["ETofPoint"]
    assert points["x"].reshape(200, 3).mean(0) == pytest.approx([15.3, 19.9, 40.1], abs=0.5)


def test_the_helix_agrees_with_the_points_of_an_independent_sample():
    theirs = collect([], UU, keep=["ETofPoint"], events=(0, 200))["ETofPoint"]
    ours = collect([vacuum(-0.5)], UU, events=(0, 200))["ETofPoint"]
    keys = [points.event_index * 1000 + points["track"] for points in (ours, theirs)]
    _, mine, its = np.intersect1d(*keys, return_indices=True)
    assert len(mine) > 0.98 * len(theirs)
    for name, tolerance in (("x", 0.1), ("y", 0.1), ("time", 0.1)):
        assert np.quantile(abs(ours[name][mine] - theirs[name][its]), 0.98) < tolerance


def test_energy_loss_is_that_of_the_tables():
    """A proton of 100 MeV loses 6.52 MeV cm2/g in graphite (NIST PSTAR)."""
    p = np.sqrt(0.1 * (0.1 + 2 * PROTON_MASS))
    points = shoot(vacuum(grams=0.5), 2212, p, times=200)["ETofPoint"]
    beta = np.sqrt(300**2 + points["x"] ** 2 + points["y"] ** 2) / C / points["time"]
    kinetic = PROTON_MASS * (1 / np.sqrt(1 - beta.astype(float) ** 2) - 1)
    assert (0.1 - kinetic.mean()) / 0.5 == pytest.approx(0.00652, rel=0.02)
    assert len(shoot(vacuum(grams=20), 2212, p)["ETofPoint"]) == 0


def test_scattering_has_highlands_width():
    points = shoot(vacuum(grams=4.27), 2212, 1.0, times=5000)["ETofPoint"]
    beta = 1 / np.hypot(1, PROTON_MASS)
    angle = 0.0136 / beta * 0.1**0.5 * (1 + 0.038 * np.log(0.1 / beta**2))
    assert (points["x"].std(), points["y"].std()) == pytest.approx([300 * angle] * 2, rel=0.04)


def test_pions_decay_to_muons_at_their_rate_and_kaons_vanish():
    points = shoot(vacuum(), [211, 321], 0.5, times=8000)["ETofPoint"]
    is_pion, kink = points["track"] == 0, np.hypot(points["x"], points["y"])
    assert is_pion.sum() == 8000
    assert np.mean(kink[is_pion] > 1e-3) == pytest.approx(
        1 - np.exp(-300 / (780.45 * 0.5 / 0.13957)), abs=0.012
    )
    assert kink.max() < 300 * 0.0298 / 0.28
    assert (~is_pion).sum() / 8000 == pytest.approx(
        np.exp(-300 / (371.1 * 0.5 / 0.49368)), abs=0.02
    )


def test_thresholds_and_acceptance():
    pdg = [2212, 2212, 1000010020, 2212, 2212, 2212, 2112, 211]
    pz, py = [1, 0.19, 0.39, 1, 0, -1, 1, 0], [0, 0, 0, 0.35, 1, 1, 0, 0.1]
    events = shoot(vacuum(), pdg, pz, py=py)
    assert np.flatnonzero(events["Particle"]["in_forward"]).tolist() == [0]
    assert np.flatnonzero(events["Particle"]["in_total"]).tolist() == [0, 4, 7]


def test_a_wall_with_two_planes_gets_points_in_each():
    text = Path(bundled("cee_etof.toml")).read_text()
    Path("wall.toml").write_text(
        text.replace("0.0, y =  13.6, z = 265.0", "0.0, y =  13.6, z = 270.0")
    )
    task = vacuum().replace(geometry="wall.toml")
    points = shoot(task, 2212, 1.0, px=[0, 23 / 305, 0.2], py=0.03)["ETofPoint"]
    assert list(zip(points["track"], points["z"], strict=True)) == [
        (0, 270),
        (1, 265),
        (1, 270),
        (2, 265),
    ]


def test_particles_must_be_in_the_laboratory():
    with pytest.raises(ConfigurationError, match="BoostToTarget"):
        Chain([Transport()]).run(QmdSource(events=1, seed=1))


def test_the_multiplicity_rises_with_b_and_then_falls(simulated):
    summary = simulate_cee("sim.root", 2, seed=1, b=4.5)
    two, events = branches("sim.root"), branches(simulated)
    assert two["Event_b"].tolist() == [4.5, 4.5]
    assert summary.tasks["Transport"].counters["points"] == sum(two["nETofPoint"]) > 0
    b, points = events["Event_b"].to_numpy(), events["nETofPoint"].to_numpy()
    means = [points[abs(b - middle) < 0.75].mean() for middle in (0.75, 4.5, 9.0, 13.0)]
    assert means[0] + 3 < means[1] > means[2] > means[3]


@pytest.mark.usefixtures("no_export")
def test_the_output_goes_straight_to_run_and_train(cli):
    cli("simulate", "cee", "-n", "300", "-o", "sim.root", "--system", "Ca+Ca", "-j", "2")
    assert "MAE" in cli("train", "centrality", "sim.root", "-o", "b.onnx", "--epochs", "20")
    cli("run", "cee-reco", "sim.root", "--model", "b.onnx", "-o", "reco.root")
    sim, reco = branches("sim.root"), branches("reco.root")
    assert reco["Event_uid"].tolist() == sim["Event_uid"].tolist()
    assert sim["Particle_in_forward"][sim["ETofPoint_track"]].tolist() == [
        [True] * n for n in sim["nETofPoint"]
    ]
    binners = [PhaseSpaceBinner(), PhaseSpaceBinner(acceptance="forward", image="Forward")]
    images = collect(binners, "sim.root")
    assert images["Forward"]["image"].sum() == pytest.approx(sum(sim["nETofPoint"]), rel=0.03)
    assert (images["PhaseSpace"]["image"] >= images["Forward"]["image"]).all()


def test_a_seed_is_drawn_recorded_and_repeats_the_events(cli):
    command = ("simulate", "cee", "-n", "3", "--system", "C+C", "--b", "2", "--eos", "hard", "-o")
    cli(*command, "a.root")
    cli(*command, "b.root")
    cli(*command, "c.root", "--seed", recochain.inspect("a.root")["provenance"]["seed"])
    assert_same(branches("c.root"), branches("a.root"))
    assert not set(branches("a.root")["Event_uid"]) & set(branches("b.root")["Event_uid"])


def test_a_killed_simulation_resumes_to_the_same_events(cli):
    command = ["simulate", "cee", "-n", "2000", "--system", "He+C", "-o", "sim/", "--resume"]
    command += ["--part-events", "200"]
    job = subprocess.Popen([sys.executable, "-m", "recochain", *command])
    while not list(Path().glob("sim/part-*")) and job.poll() is None:
        time.sleep(0.01)
    job.send_signal(signal.SIGKILL)
    job.wait()
    assert not Path("sim/manifest.json").exists()
    assert "events were already done" in cli(*command, "-j", "2")
    cli(*command[:6], "-o", "whole.root", "--seed", recochain.inspect("sim")["provenance"]["seed"])
    assert_same(branches("sim"), branches("whole.root"))


def test_generator_files_are_simulated(cli, refused):
    Path("iqmd.csv").write_text("event,A,Z,px,py,pz\n1,4,2,0,0,0\n1,1,0,0,0,0\n2,1,1,0,0,0.5\n")
    command = ("simulate", "cee", "--input", "iqmd.csv", "iqmd.csv", "-o", "sim.root")
    assert "--frame" in refused(*command)
    assert "--beam-energy" in refused(*command, "--frame", "cm")
    assert "does not apply" in refused(*command, "--eos", "hard")
    cli(*command, "--frame", "cm", "--beam-energy", "0.5", "-n", "3")
    assert branches("sim.root")["ETofPoint_track"].tolist() == [[0]] * 3


def test_a_cascade_file_and_its_conversion_give_the_same_points(public, cli):
    path = public / "generators" / "urqmd34_bibi_9gev.f14.gz"
    cli("convert", path, "-o", "converted.root")
    assert "fragments" in cli("simulate", "cee", "--input", path, "--seed", "1", "-o", "a.root")
    cli("simulate", "cee", "--input", "converted.root", "--seed", "1", "-o", "b.root")
    assert_same(branches("a.root"), branches("b.root"))


def as_table(tasks, names, **changes):
    """Four QMD events as a user's table."""
    rows = collect(tasks, QmdSource(events=4, seed=1, b=9.0), keep=["Particle"])["Particle"]
    table = pd.DataFrame({"event": rows.event_index, **{name: rows[name] for name in names}})
    table.assign(**changes).to_csv("table.csv", index=False)
    return "table.csv"


def test_a_table_of_nucleons_with_places_is_coalesced_and_one_of_fragments_is_not():
    def largest(table):
        summary = simulate_cee(
            "sim.root", inputs=table, frame="cm", beam_energy=0.5, overwrite=True
        )
        return "Coalescence" in summary.tasks, branches("sim.root")["Particle_mass"][
            0
        ].to_numpy().max()

    names = ["pdg", "px", "py", "pz"]
    ran, mass = largest(as_table([], [*names, "x", "y", "z"]))
    assert ran
    assert largest(as_table([Coalescence()], names, x=0.0, y=0.0, z=0.0)) == (False, mass)


@pytest.mark.parametrize(
    ("factor", "options", "message"),
    [
        (lambda t: 1000, ["--frame", "cm", "--beam-energy", "0.5"], "--unit"),
        (lambda t: 1000, ["--frame", "lab"], "--unit MeV"),
        (lambda t: 1, ["--frame", "cm", "--beam-energy", "500"], "--per-nucleon|--beam-energy"),
        (lambda t: 1, ["--frame", "lab"], "--frame"),
        (lambda t: 1 / t.mass, ["--frame", "cm", "--beam-energy", "0.5"], "--per-nucleon"),
    ],
)
def test_momenta_that_do_not_fit_the_beam_are_refused(refused, factor, options, message):
    scaled = {name: lambda t, name=name: t[name] * factor(t) for name in ("px", "py", "pz")}
    table = as_table([Coalescence()], ["pdg", "mass", *scaled], **scaled)
    assert re.search(
        message, refused("simulate", "cee", "--input", table, "-o", "o.root", *options)
    )


def test_qmd_and_generator_samples_mix_in_either_order():
    simulate_cee("sim.root", 2, projectile="C", target="C")
    table = as_table([Coalescence()], ["pdg", "px", "py", "pz"])
    simulate_cee("other.root", inputs=table, frame="cm", beam_energy=0.5)
    for files in (["sim.root", "other.root"], ["other.root", "sim.root"]):
        assert len(collect([Digitizer()], files)) == 6


def test_resume_notices_a_changed_input(refused, cli):
    Path("in.csv").write_text("event,b,pdg,px,py,pz\n1,3,2212,0,0,1\n")
    command = ("simulate", "cee", "--input", "in.csv", "--frame", "lab", "-o", "sim/", "--resume")
    cli(*command)
    Path("in.csv").write_text("event,b,pdg,px,py,pz\n1,4,2212,0,0,1\n")
    assert "difference in inputs" in refused(*command)

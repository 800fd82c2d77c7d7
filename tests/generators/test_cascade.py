import os
import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from recochain import Chain, ConfigurationError, GeneratorSource, TaskError, UrqmdSource
from recochain.generators.forked import in_fork
from recochain.nuclei import masses_and_charges
from support import assert_same, branches, collect

needs_chromo = pytest.mark.skipif(not find_spec("chromo"), reason="needs the urqmd extra")


def carbon(events, seed=1, **options):
    return UrqmdSource(events=events, seed=seed, projectile="C", target="C", **options)


def events_of(source, **options):
    return collect([], source, keep=["Particle"], **options)


def write(source, path, **options):
    Chain([], keep=["Particle"]).run(source, path, **options)
    return path


@needs_chromo
def test_events_are_in_the_nucleon_nucleon_frame_without_spectators():
    events = events_of(UrqmdSource(events=6, seed=1, b_range=(12, 13)))
    header, rows = events["Event"], events["Particle"]
    assert ((header["b"] >= 12) & (header["b"] <= 13) & (header["collisions"] > 0)).all()
    assert (header["projectile"] == 1000832090).all()
    assert header["beam_energy"] == pytest.approx(43.2, abs=0.1)
    mass, charge = masses_and_charges(rows["pdg"])
    assert (rows["charge"] == charge).all()
    assert rows["mass"] == pytest.approx(mass, abs=0.01)  # spectators are bound, and lighter
    assert np.isin(rows["pdg"], [2212, 2112]).sum() < 6 * 418 / 3
    assert np.mean(rows["pz"] > 0) == pytest.approx(0.5, abs=0.1)
    assert {111, 221, 310, 3122} <= set(rows["pdg"].tolist())


@needs_chromo
def test_nucleons_also_scatter_elastically():
    source = UrqmdSource(events=20, seed=1, projectile="p", target="p", sqrt_snn=4)
    assert 0 < (np.diff(events_of(source)["Particle"].offsets) == 2).sum() < 20


@needs_chromo
def test_an_event_does_not_depend_on_those_before_it(tmp_path):
    source = carbon(6, sqrt_snn=30, b_range=(2, 2))  # high enough for PYTHIA, which keeps state
    whole = branches(write(source, tmp_path / "a.root"))
    copy = pickle.loads(pickle.dumps(source))
    assert_same(whole, branches(write(copy, tmp_path / "b.root", workers=2, chunk=1)))
    assert_same(whole[4:], branches(write(source, tmp_path / "c.root", events=(4, 6))))
    assert (whole["Event_b"].to_numpy() == 2).all()


@needs_chromo
def test_another_seed_gives_other_events():
    first, second = (events_of(carbon(2, seed))["Event"] for seed in (1, 2))
    assert len({*first["uid"], *second["uid"]}) == len({*first["b"], *second["b"]}) == 4


@needs_chromo
def test_a_run_is_quiet_and_leaves_only_a_generator_file(tmp_path):
    script = (
        "from recochain import Chain, UrqmdSource\n"
        "source = UrqmdSource(events=2, seed=1, projectile='C', target='C')\n"
        "Chain([], keep=['Particle']).run(source, 'events.root')\n"
    )
    log, folder = tmp_path / "log", tmp_path / "work"
    folder.mkdir()
    with log.open("w") as file:  # Fortran buffers what it prints to a file
        subprocess.run(
            [sys.executable, "-c", script], cwd=folder, stdout=file, stderr=file, check=True
        )
    assert log.read_text() == ""
    assert [path.name for path in folder.iterdir()] == ["events.root"]
    stored = GeneratorSource(folder / "events.root")
    assert stored.schema("Particle").tags["frame"] == "nucleon-nucleon"
    read, made = events_of(stored), events_of(carbon(2))
    assert np.array_equal(read["Event"]["uid"], made["Event"]["uid"])
    assert np.array_equal(read["Particle"]["px"], made["Particle"]["px"])


def test_a_missing_chromo_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "chromo", None)
    with pytest.raises(ConfigurationError, match=r"recochain\[urqmd\]"):
        events_of(carbon(1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"b_range": (3, 2)}, "must rise"),
        ({"b_range": (-1, 2)}, "negative"),
        ({"b_range": (14, 15)}, "start the range at 12.5 fm or below"),
        ({"sqrt_snn": 2.4}, "sqrt_snn"),
        ({"target": "Xx"}, "not a known nucleus"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(ConfigurationError, match=message):
        UrqmdSource(events=1, seed=1, **options)


def test_a_fortran_stop_is_an_error():
    def stop():
        os.write(1, b" no collision problem\n")
        os._exit(0)

    with pytest.raises(TaskError, match="UrQMD stopped with status 0: no collision problem"):
        in_fork("UrQMD", stop)

from pathlib import Path

import numpy as np
import pytest

from mpd_tasks import CutBasedPID, ElectronPID
from mpd_tasks.reco.bands import Band
from recochain import Chain, InputError
from support import MINIDST

BANDS = """format = 1
[dedx.electron]
p = [0.1, 10]
centre = [2.0, 2.0]
width = [0.1, 0.1]
[dedx.pion]
p = [0.1, 1, 10]
centre = [2.0, 1.0, 1.0]
width = [0.1, 0.1, 0.1]
[beta_tof.electron]
p = [1]
centre = [1.0]
width = [0.01]
[e_over_p.electron]
p = [1]
centre = [1.0]
width = [0.1]
"""
ELECTRON = {"p": 1.0, "dedx": 2.0, "beta_tof": 1.0, "e_over_p": 1.0}


@pytest.mark.parametrize(
    ("change", "stages_passed"),
    [
        ({}, 3),
        ({"dedx": 2 * np.exp(0.199), "beta_tof": 0.9803, "e_over_p": 1.349}, 3),
        ({"e_over_p": 0.74}, 2),
        ({"e_over_p": np.nan}, 2),
        ({"beta_tof": 1.0203}, 1),
        ({"beta_tof": np.nan}, 1),
        ({"dedx": 2 * np.exp(-0.201)}, 0),
        ({"p": 0.19}, 0),
        ({"p": 0.2}, 3),
        ({"p": 50}, 3),
        ({"p": np.inf}, 0),
        ({"p": -1}, 0),
    ],
)
def test_each_detector_adds_its_window(change, stages_passed):
    Path("bands.toml").write_text(BANDS)
    stages = [
        CutBasedPID(bands="bands.toml", detectors=d) for d in ("tpc", "tpc+tof", "tpc+tof+ecal")
    ]
    passed = [stage.predict(ELECTRON | change)["selected"].item() for stage in stages]
    assert passed == [index < stages_passed for index in range(3)]


def test_a_fitted_band_has_the_weighted_centre_and_width_despite_mismatches():
    rng = np.random.default_rng(0)
    p = np.exp(rng.uniform(-2, 1, 200_000))
    values = (1 + 1 / p**2) * np.exp(rng.normal(0, 0.08, len(p)))
    wrong = rng.random(len(p)) < 0.3
    band = Band.fit(p, np.where(wrong, 0.5, values), np.where(wrong, 0.01, 1))
    assert band.centre == pytest.approx(1 + 1 / np.square(band.p), rel=0.015)
    assert band.width == pytest.approx([0.08] * len(band.p), rel=0.12)


def test_fitted_cuts_are_the_same_as_a_task_and_as_a_model(cli, e_model, minidst_tracks):
    cli("train", "eid", MINIDST, "--events", ":70", "--kind", "cuts-tpc+tof", "-o", "cuts.onnx")
    task = CutBasedPID(bands=e_model, detectors="tpc+tof").predict(minidst_tracks.columns)
    model = ElectronPID(model="cuts.onnx").predict(minidst_tracks.columns)
    assert task["selected"].tolist() == model["selected"].tolist()
    assert np.mean(abs(minidst_tracks["pdg"][task["selected"]]) == 11) > 0.8


def test_the_nominal_bands_refuse_another_production():
    with pytest.raises(InputError, match="dedx has the median"):
        Chain([CutBasedPID()]).run(MINIDST)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0.1, 10]", "[10, 0.1]", "p must rise"),
        ("[2.0, 2.0]", "[2.0]", "one length"),
        ("dedx.pion", "dedx.kaon", "pions in dedx"),
        ("beta_tof", "beta", "beta"),
    ],
)
def test_faulty_bands_are_refused(old, new, cause):
    Path("bands.toml").write_text(BANDS.replace(old, new))
    with pytest.raises(InputError, match=cause):
        CutBasedPID(bands="bands.toml").predict(ELECTRON)

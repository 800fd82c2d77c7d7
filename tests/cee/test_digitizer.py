from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import recochain
from cee_tasks import Digitizer, load_calibration, load_wall
from recochain import Chain, InputError
from support import PAR, SPLIT, collect, one_point_each, write_tree

N = 40_000
IDEAL = {
    "time_resolution": 0,
    "efficiency": 1,
    "cluster_sizes": [1],
    "noise_rate": 0,
    "calibration": "none",
}


def digis_of(path, seed=0, **changes):
    return collect([Digitizer(**IDEAL | changes)], path, seed)["ETofDigi"]


def default(*names):
    return {name: Digitizer.model_fields[name].default for name in names}


def event_of(**fields):
    size = len(fields["time"])
    usual = {"x": [0.0] * size, "y": [0.85] * size, "z": [265.0] * size, "track": range(size)}
    return write_tree("in.root", {"ETofPoint": {k: [list(v)] for k, v in (usual | fields).items()}})


def test_equation_3_1():
    digis = digis_of(one_point_each("in.root", 1, x=8.0), calibration="simulated")
    delays = load_calibration("simulated", load_wall()).delays
    assert digis["channel"].tolist() == [2 * 336, 2 * 336 + 1]
    assert digis["time"] == pytest.approx(12 + np.array([32, 16]) / 16 + delays[672:674])
    assert digis["point"].tolist() == [0, 0]


def test_delays_are_uniform_and_do_not_follow_the_seed():
    delays = load_calibration("simulated", load_wall()).delays
    assert stats.kstest(delays, "uniform", (0, 5)).pvalue > 1e-3
    assert abs(np.corrcoef(delays, load_calibration("simulated:b", load_wall()).delays)[0, 1]) < 0.1
    first, second = (digis_of(SPLIT, seed, calibration="simulated") for seed in (1, 2))
    assert first["time"].tolist() == second["time"].tolist()


def test_smearing_is_100_ps_at_each_end_independently():
    digis = digis_of(one_point_each("in.root", N), **default("time_resolution"))
    residuals = digis["time"].reshape(-1, 2) - 13.5
    assert stats.kstest(residuals.ravel(), "norm", (0, 0.1)).pvalue > 1e-4
    assert abs(np.corrcoef(residuals.T)[0, 1]) < 0.025


def test_efficiency_and_cluster_sizes():
    path = one_point_each("in.root", N, y=14.45)
    strips = digis_of(path, **default("efficiency", "cluster_sizes")).counts // 2
    expected = N * np.array([0.05, *(0.95 * np.array([0.648, 0.316, 0.028, 0.008]))])
    assert stats.chisquare(np.bincount(strips), expected).pvalue > 1e-4


@pytest.mark.parametrize(
    ("y", "size", "rows"),
    [(14.9, 2, [56, 57]), (14.0, 2, [55, 56]), (14.0, 3, [55, 56, 57]), (0.1, 3, [48, 49])],
)
def test_a_cluster_is_the_nearest_strips_of_the_same_mrpc(y, size, rows):
    digis = digis_of(one_point_each("in.root", 1, y=y), cluster_sizes=[0] * (size - 1) + [1])
    assert (digis["channel"][::2] // 2 - 3 * 96).tolist() == rows


def test_noise_has_its_rate_and_is_flat_in_time_and_place():
    path = one_point_each("in.root", N)
    expected = N * 672 * 48 * 1.7 * 100e-9
    usual = digis_of(path, efficiency=0, **default("noise_rate"))
    assert abs(len(usual) / 2 - expected) < 4.5 * expected**0.5
    digis = digis_of(path, efficiency=0, noise_rate=100)
    assert len(digis) / 2 == pytest.approx(100 * expected, rel=0.03)
    assert (digis["point"] == -1).all()
    low, high = digis["time"].reshape(-1, 2).T
    assert stats.kstest((low + high) / 2 - 1.5, "uniform", (0, 100)).pvalue > 1e-4
    assert stats.kstest((low - high) / 2, "uniform", (-1.5, 3)).pvalue > 1e-4
    assert stats.chisquare(np.bincount(digis["channel"][::2] // 2, minlength=672)).pvalue > 1e-4


def test_the_earliest_signal_wins_at_each_end():
    digis = digis_of(event_of(x=[16.0, -16.0, 0.0], time=[12.0, 12.5, 20.0]))
    assert digis["time"].tolist() == [13.0, 12.5]
    assert digis["point"].tolist() == [1, 0]


def test_ten_gas_gaps_are_one_crossing():
    gaps = np.arange(10)[::-1].repeat(2)
    points = {"x": np.tile([0.0, 90.0], 10), "y": np.full(20, 0.85), "z": 264.5 + 0.1 * gaps}
    points |= {"time": 12 + 0.004 * gaps, "track": np.tile([3, 259], 10)}
    write_tree("in.root", {"ETofPoint": {k: [v.tolist()] * 4000 for k, v in points.items()}})
    digis = digis_of("in.root", efficiency=0.5)
    assert len(digis) / 2 / 8000 == pytest.approx(0.5, abs=0.025)
    assert set(digis["point"]) == {18, 19}


def test_a_track_in_two_mrpcs_or_back_again_crosses_twice():
    path = event_of(y=[-0.85, 0.85, 5.95], time=[12.0, 12.0, 40.0], track=[1, 1, 1])
    assert digis_of(path)["point"].tolist() == [0, 0, 1, 1, 2, 2]


def test_lost_points_are_counted():
    x = [0.0] * 6 + [161.0, 1e30, 0, np.nan, np.inf]
    z = [265.0] * 8 + [300.0, 265.0, 265.0]
    path = event_of(x=x, z=z, time=[np.nan] + [12.0] * 10)
    counters = Chain([Digitizer()]).run(path).tasks["Digitizer"].counters
    assert counters["points dropped outside the wall"] == 3
    assert counters["points dropped as not finite"] == 3
    assert counters["crossings"] == 5


def test_points_of_another_detector_are_refused():
    with pytest.raises(InputError, match=r"100% of the points lie over 30 cm.*median z is 300"):
        Chain([Digitizer()]).run(one_point_each("in.root", 5, z=300.0))


def test_a_parameter_file_supplies_what_was_not_given():
    digis = digis_of(one_point_each("in.root", 1, x=-135.99, y=-80.75), calibration=PAR)
    assert digis["time"] == pytest.approx(13.5 + np.array([0.3815, 1.1367]))
    Chain([Digitizer(calibration=PAR, efficiency=1)]).run(
        one_point_each("in.root", N, y=14.45), "o.root"
    )
    strips = collect([], "o.root", keep=["ETofDigi"])["ETofDigi"].counts // 2
    assert np.bincount(strips)[:4] / N == pytest.approx([0, 0.6, 0.3, 0.1], abs=0.015)
    used = recochain.inspect("o.root")["provenance"]["chain"][0]["conditions"]["response"]
    assert used["cluster_sizes"] == [0.6, 0.3, 0.1]


def test_times_on_an_absolute_clock_are_refused():
    with pytest.raises(InputError, match="since the collision"):
        Chain([Digitizer()]).run(one_point_each("in.root", 5, time=2e8))


def test_dead_channels_are_silent_and_leave_the_others_as_they_were():
    dead = range(0, 1344, 7)
    line = f"DeadChannels: Int_t {' '.join(map(str, dead))}\nNColumns:"
    Path("dead.par").write_text(PAR.read_text().replace("NColumns:", line))
    whole, left = (
        collect([Digitizer(calibration=name)], SPLIT)["ETofDigi"] for name in (PAR, "dead.par")
    )
    expected = whole.where(whole["channel"] % 7 != 0)
    assert 0 < len(left) < len(whole)
    assert left.to_awkward().tolist() == expected.to_awkward().tolist()

import numpy as np
import pytest
from scipy import stats

import recochain
from mpd_tasks import ElectronPID
from mpd_tasks.evaluation.curves import measure_curves, upper_limit
from mpd_tasks.evaluation.labelled import INTERVALS, Labelled
from mpd_tasks.reco.working_points import WorkingPoint
from recochain import Chain, ConfigurationError
from support import MINIDST
from toy_tracks import toy_tracks, true_probability


def by_interval(table, selected):
    """The efficiency and the purity in each."""
    index, electron = np.digitize(table.mom, INTERVALS) - 1, table.isElectron.to_numpy()
    kept = np.bincount(index, selected * electron)
    return kept / np.bincount(index, electron), kept / np.bincount(index, selected)


def test_the_score_is_the_true_probability(toy_model, fresh):
    score, truth = ElectronPID(model=toy_model).predict(fresh)["score"], true_probability(fresh)
    assert np.abs(score - truth)[(truth > 0.1) & (truth < 0.9)].mean() < 0.04


@pytest.mark.parametrize(("asked", "purity"), [({}, 0.99), ({"purity": 0.95}, 0.95)])
def test_the_purity_holds_on_new_tracks_in_every_interval(toy_model, fresh, asked, purity):
    found = by_interval(fresh, ElectronPID(model=toy_model, **asked).predict(fresh)["selected"])
    assert found[1].min() > 1 - 1.3 * (1 - purity)
    assert found[1].mean() < 1 - 0.3 * (1 - purity)
    assert found[0].mean() > 0.7


def test_the_efficiency_holds_on_new_tracks_in_every_interval(toy_model, fresh):
    selected = ElectronPID(model=toy_model, efficiency=0.9).predict(fresh)["selected"]
    assert by_interval(fresh, selected)[0] == pytest.approx(0.91, abs=0.035)


def test_the_purity_holds_in_another_mix_once_its_fraction_is_given(toy_model):
    rare = toy_tracks(400_000, seed=3, fraction=0.02)

    def selected(**options):
        return ElectronPID(model=toy_model, purity=0.9, **options).predict(rare)["selected"]

    assert rare.isElectron[selected()].mean() < 0.6
    assert 0.9 < rare.isElectron[selected(electron_fraction=0.02)].mean() < 0.96
    assert 0.9 < rare.isElectron[selected(electron_fraction=[0.02] * 6)].mean() < 0.96


def test_neither_score_nor_threshold_steps_at_an_edge(toy_model):
    pid, edges = ElectronPID(model=toy_model), np.array(INTERVALS[1:-1])
    sides = [edges - 1e-5, edges + 1e-5]
    track = {"tpc dE/dx": np.full(5, 70.0), "tofBeta": np.full(5, 0.99)}
    below, above = (pid.predict(track | {"mom": p})["score"] for p in sides)
    assert below == pytest.approx(above, abs=1e-3)
    below, above = map(pid.working_point.threshold_at, sides)
    assert below == pytest.approx(above, abs=1e-3)
    assert np.ptp(pid.working_point.thresholds) > 0.05


def test_joining_thresholds_never_loosens_a_purity_nor_tightens_an_efficiency():
    p, edges, own = np.linspace(0, 2.999, 3000), [0, 1, 2, 3], [0.5, 0.9, 0.7]
    steps = np.take(own, p.astype(int))
    assert (WorkingPoint("", edges, own).threshold_at(p) >= steps).all()
    assert (WorkingPoint("", edges, own, raises_at_edges=False).threshold_at(p) <= steps).all()


def test_an_unsupported_purity_selects_nothing_and_says_so(e_model, minidst_tracks):
    summary = Chain([ElectronPID(model=e_model)]).run(MINIDST)
    assert summary.tasks["ElectronPID"].counters["tracks selected"] == 0
    assert "do not support 99% purity" in str(summary)
    point = recochain.inspect(e_model)["card"]["details"]["working_point"]
    assert all("nothing is selected" in row["note"] for row in point["intervals"])
    with pytest.warns(UserWarning, match="do not support 99% purity"):
        ElectronPID(model=e_model).predict(minidst_tracks.columns)


def test_nothing_is_selected_beyond_the_trainings_momenta(toy_model):
    track = {"mom": [1.0, 4.0, 0.14], "tpc dE/dx": [85.0] * 3, "tofBeta": [1.01] * 3}
    with pytest.warns(UserWarning, match="p of (3 and more|0 to 0.15)"):
        assert ElectronPID(model=toy_model).predict(track)["selected"].tolist() == [
            True,
            False,
            False,
        ]


@pytest.mark.parametrize("count", [0, 1, 7, 300])
def test_the_limit_for_equal_weights_is_poissons(count):
    limit = upper_limit(np.array(2.5 * count), np.array(2.5**2 * count), np.array(2.5)) / 2.5
    assert stats.poisson.cdf(count, limit) == pytest.approx(0.16)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"purity": 99}, "less than 1"),
        ({"purity": 0.9, "efficiency": 0.9}, "give one of"),
        ({"efficiency": 0.9, "electron_fraction": 0.1}, "only for a purity"),
        ({"electron_fraction": [0.1, 0.2]}, "6 momentum intervals"),
    ],
)
def test_a_senseless_request_is_refused(toy_model, fresh, asked, cause):
    with pytest.raises(ConfigurationError, match=cause):
        ElectronPID(model=toy_model, **asked).predict(fresh[:5])


def test_a_track_without_what_validation_always_had_is_not_selected(toy_model):
    track = {"mom": [0.2] * 2, "tpc dE/dx": [80.0, np.nan], "tofBeta": [1.01] * 2}
    with pytest.warns(UserWarning, match="not validated without tpc dE/dx"):
        found = ElectronPID(model=toy_model).predict(track)
    assert found["selected"].tolist() == [True, False] and found["score"].min() > 0.5


def test_repeated_rows_do_not_make_a_purity_look_supported():
    table = toy_tracks(1500, seed=8)

    def supported(times):
        rows = table.loc[table.index.repeat(times)]
        columns = {name: rows[name].to_numpy(np.float32) for name in ("mom", "tpc dE/dx")}
        truth = {"electron": rows.isElectron.to_numpy() == 1, "weight": np.ones(len(rows))}
        (curve,) = measure_curves(true_probability(rows), Labelled(columns, truth, "mom"), [0, 5])
        return curve.hadron_limit

    assert supported(20) == pytest.approx(supported(1), rel=1e-3)

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recochain
from mpd_tasks import ElectronPID, train_eid
from mpd_tasks.training.eid import area_under_curve
from mpd_tasks.training.labelled import labelled
from recochain import Chain, InputError
from support import MINIDST, branches, collect, write_tree


@pytest.fixture(scope="module")
def tracks():
    return collect([], MINIDST, keep=["Track"])["Track"]


@pytest.fixture
def table(tracks):
    return pd.DataFrame(tracks.columns)


def auc(score, pdg):
    electrons, hadrons = score[abs(pdg) == 11], score[(pdg != 0) & (abs(pdg) != 11)]
    return stats.mannwhitneyu(electrons, hadrons).statistic / len(electrons) / len(hadrons)


def flat(table):
    return write_tree("flat.root", {name: table[name].to_numpy() for name in table})


def test_unseen_events_are_classified_with_and_without_detectors(e_model, tracks):
    unseen, pid = tracks.slice(70, 100), ElectronPID(model=e_model)
    assert auc(pid.predict(unseen.columns)["score"], unseen["pdg"]) > 0.995
    for hidden, lowest in ((["beta_tof"], 0.99), (["beta_tof", "beta_ecal", "e_over_p"], 0.93)):
        blind = unseen.columns | dict.fromkeys(hidden, np.full(len(unseen), np.nan))
        assert auc(pid.predict(blind)["score"], unseen["pdg"]) > lowest


def test_the_card_has_the_papers_inputs_that_the_file_has(e_model, tracks):
    card = recochain.inspect(e_model)["card"]
    assert len(card["inputs"]) == 10
    assert not {"chi2_fit", "chi2_vertex"} & set(card["inputs"])
    assert card["training"]["unlabelled_tracks"] == (tracks.slice(0, 70)["pdg"] == 0).sum()


def test_the_chain_writes_aligned_rows_equal_to_predict(cli, e_model, tracks):
    cli("run", "mpd-eid", MINIDST, "--model", e_model, "-o", "eid.root", "-j", "2", "--chunk", "9")
    out = branches("eid.root")
    assert out["nTrack"].tolist() == out["nElectron"].tolist() == tracks.counts.tolist()
    jagged = ElectronPID(model=e_model).predict(tracks.to_awkward())
    assert np.abs(jagged["score"] - out["Electron_score"]).to_list() == [
        pytest.approx([0] * count, abs=1e-5) for count in tracks.counts
    ]
    assert out["Electron_selected"].tolist() == (out["Electron_score"] >= 0.5).tolist()
    cli("run", "mpd-eid", "eid.root", "--model", e_model, "-o", "again.root")
    assert branches("again.root")["Electron_selected"].tolist() == out["Electron_selected"].tolist()


def test_broken_tracks_are_never_selected(e_model, table):
    pid = ElectronPID(model=e_model, threshold=0)
    rows = table[:4].copy()
    rows.loc[0, "p"], rows.loc[1, "e_over_p"], rows.loc[2, "dedx"] = np.nan, np.inf, -np.inf
    assert pid.predict(rows)["selected"].tolist() == [False, False, False, True]


def test_unlabelled_tracks_are_not_background_and_secondaries_stand_in_for_them(tracks):
    sample = labelled(tracks, ["p", "e_over_p"], restore_secondaries=True)
    assert (sample.pdg != 0).all()
    assert sample.weights.sum() == pytest.approx(len(tracks))
    stand_ins = sample.weights != 1
    assert np.isnan(sample.columns["e_over_p"][stand_ins]).all()
    assert sample.weights[stand_ins].sum() == pytest.approx(293)


@pytest.mark.parametrize(
    ("name", "factor"),
    [("dedx", 1.92 / 4008), ("dedx", 1.2), ("dedx", 0.7), ("p", 1000), ("e_over_p", 0.324)],
)
def test_another_unit_or_scale_stops_the_run(refused, e_model, table, name, factor):
    table[name] *= factor
    assert name in refused("run", "mpd-eid", flat(table), "--model", e_model, "-o", "out.root")
    assert Chain([ElectronPID(model=e_model, check_inputs=False)]).run("flat.root").events_kept


@pytest.mark.parametrize(
    "query",
    ["abs(pdg) == 11", "abs(pdg) != 11", "abs(pdg) == 211", "pdg == 2212", "p > 1", "p < 0.2"],
)
def test_any_mix_of_tracks_is_ordinary(e_model, table, query):
    chosen = table.query(query)
    assert Chain([ElectronPID(model=e_model)]).run(flat(chosen)).events_kept == len(chosen)


def test_the_truth_made_link_needs_a_model_trained_with_it(refused, e_model):
    command = ("run", "mpd-eid", MINIDST, "--model", e_model, "-o", "out.root")
    assert "trained with 'geometry'" in refused(*command, "--set", "MiniDst.ecal_match=stored")


def test_training_on_a_flat_tree_with_fewer_inputs(table):
    card = train_eid(
        flat(table[["p", "dedx", "beta_tof", "pdg"]].assign(eta=0.0)), "e.onnx", epochs=30
    )
    assert list(card.inputs) == ["p", "dedx", "beta_tof"]
    assert card.metrics["test"]["auc"] > 0.97
    with pytest.raises(InputError, match="beta_tof is missing"):
        ElectronPID(model="e.onnx").predict(table[["p", "dedx"]])


def test_unusable_training_input_is_refused(refused, table):
    def train(rows):
        return refused("train", "eid", flat(rows), "-o", "e.onnx")

    assert "no electrons" in train(table.query("abs(pdg) != 11"))
    assert "no track has a true PDG" in train(table.assign(pdg=0))
    assert "--map Track.pdg" in train(table.drop(columns="pdg"))


def test_auc_counts_ties_as_half():
    rng = np.random.default_rng(0)
    pdg = rng.choice([11, 211], 500)
    score = np.round(rng.normal(pdg == 11))
    assert area_under_curve(score, pdg == 11, pdg != 11) == pytest.approx(auc(score, pdg))


@pytest.mark.parametrize(("name", "mark"), [("beta_tof", 0), ("e_over_p", -1), ("dca_x", -999)])
def test_a_number_that_marks_missing_values_is_refused_and_a_mask_is_honoured(
    e_model, table, name, mark
):
    pid, marked = ElectronPID(model=e_model), table.fillna({name: mark})
    with pytest.raises(InputError, match=f"{name} is {mark} in"):
        pid.predict(marked)
    masked = dict(marked) | {name: np.ma.masked_equal(marked[name].to_numpy(), mark)}
    np.testing.assert_array_equal(pid.predict(masked)["score"], pid.predict(table)["score"])

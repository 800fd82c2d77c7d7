import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mpd_tasks import ElectronPID
from recochain import Chain, InputError
from support import MINIDST, branches, collect, write_tree

pytestmark = pytest.mark.filterwarnings("ignore:tracks not selected")


@pytest.fixture
def tracks(minidst_tracks):
    return minidst_tracks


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
    for hidden, lowest in ((["beta_tof"], 0.98), (["beta_tof", "beta_ecal", "e_over_p"], 0.93)):
        blind = unseen.columns | dict.fromkeys(hidden, np.full(len(unseen), np.nan))
        assert auc(pid.predict(blind)["score"], unseen["pdg"]) > lowest


def test_the_chain_writes_aligned_rows_equal_to_predict(cli, e_model, tracks):
    model = ("--model", e_model, "--set", "ElectronPID.threshold=0.5")
    cli("run", "mpd-eid", MINIDST, *model, "-o", "eid.root", "-j", "2", "--chunk", "9")
    out = branches("eid.root")
    assert out["nTrack"].tolist() == out["nElectron"].tolist() == tracks.counts.tolist()
    jagged = ElectronPID(model=e_model).predict(tracks.to_awkward())
    assert np.abs(jagged["score"] - out["Electron_score"]).to_list() == [
        pytest.approx([0] * count, abs=1e-5) for count in tracks.counts
    ]
    assert out["Electron_selected"].tolist() == (out["Electron_score"] >= 0.5).tolist()
    cli("run", "mpd-eid", "eid.root", *model, "-o", "again.root")
    assert branches("again.root")["Electron_selected"].tolist() == out["Electron_selected"].tolist()


def test_broken_tracks_are_never_selected(e_model, table):
    pid = ElectronPID(model=e_model, threshold=0)
    rows = table[:4].copy()
    rows.loc[0, "p"], rows.loc[1, "e_over_p"], rows.loc[2, "dedx"] = np.nan, np.inf, -np.inf
    assert pid.predict(rows)["selected"].tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("name", "factor"),
    [
        ("dedx", 1.92 / 4008),
        ("dedx", 1.12),
        ("dedx", 0.88),
        ("beta_tof", 1.03),
        ("p", 1000),
        ("e_over_p", 0.324),
    ],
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


@pytest.mark.parametrize(("name", "mark"), [("beta_tof", 0), ("e_over_p", -1), ("dca_x", -999)])
def test_a_number_that_marks_missing_values_is_refused_and_a_mask_is_honoured(
    e_model, table, name, mark
):
    pid, marked = ElectronPID(model=e_model), table.fillna({name: mark})
    with pytest.raises(InputError, match=f"{name} is {mark} in"):
        pid.predict(marked)
    masked = dict(marked) | {name: np.ma.masked_equal(marked[name].to_numpy(), mark)}
    np.testing.assert_array_equal(pid.predict(masked)["score"], pid.predict(table)["score"])


def test_a_users_table_in_shuffled_runs_is_one_chunk(toy_model, fresh):
    table = fresh[:5000].assign(run=np.arange(5000) % 7)
    table.to_parquet("own.parquet")
    pid, chunks = ElectronPID(model=toy_model), []

    class Counting(ElectronPID):
        def exec(self, chunk):
            chunks.append(len(chunk))
            return super().exec(chunk)

    found = collect([Counting(model=toy_model)], "own.parquet")
    assert chunks == [5000]
    assert found["Event"]["run"].tolist() == table.run.tolist()
    assert found["Electron"]["selected"].tolist() == pid.predict(table)["selected"].tolist()

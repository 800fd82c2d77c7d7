import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import recochain
from mpd_tasks import ElectronPID, train_eid
from mpd_tasks.reco.track_columns import roles_among
from mpd_tasks.training.columns import read_tracks
from mpd_tasks.training.options import EidOptions
from recochain import RootSource
from support import MINIDST, write_tree
from toy_tracks import FEATURES, NAMING, NO_TOF, toy_tracks, true_probability

QUICK = {"features": FEATURES, "momentum": "mom", "epochs": 1}


@pytest.fixture(scope="module")
def small():
    return toy_tracks(6000, seed=4)


def saved(table, name="tracks.csv", **options):
    table.to_csv(name, index=False, **options)
    return name


def scores(model, table):
    return ElectronPID(model=model, threshold=0.5).predict(table)["score"]


def labelled(path, **options):
    sample, features, meaning = read_tracks([RootSource(path)], EidOptions(**options))
    return sample.labelled(features, meaning)[0]


@pytest.mark.parametrize("kind", ["mlp", "mlp-binned", "bdt", "bdt-binned"])
def test_each_of_the_papers_classifiers_is_one_plain_onnx_file(cli, fresh, kind):
    epochs = 60 if "bdt" in kind else 8
    path = saved(toy_tracks(30_000, seed=5))
    cli("train", "eid", path, *NAMING, "--kind", kind, "--epochs", epochs, "-o", "e.onnx")
    onnx.checker.check_model("e.onnx", full_check=True)
    tracks = fresh[:20_000]
    inputs = {name: tracks[name].to_numpy(np.float32) for name in FEATURES.split(",")}
    (score,) = onnxruntime.InferenceSession("e.onnx").run(["score"], inputs)
    best = roc_auc_score(tracks.isElectron, true_probability(tracks))
    assert roc_auc_score(tracks.isElectron, score) > best - 0.004
    np.testing.assert_allclose(scores("e.onnx", tracks), score, atol=1e-5)
    assert scores("e.onnx", tracks[:0]).shape == (0,)
    assert np.isnan(scores("e.onnx", tracks[:1].assign(tofBeta=np.inf)))
    parts = recochain.inspect("e.onnx")["card"]["details"]["classifiers"]
    assert len(parts) == (6 if "binned" in kind else 1)
    assert all(next(iter(part["ranking"])) == "tpc dE/dx" for part in parts)


def test_the_card_keeps_the_columns_and_the_scales(toy_model):
    card = recochain.inspect(toy_model)["card"]
    columns = card["details"]["columns"]
    assert (columns["label"], columns["momentum"], columns["weight"]) == ("isElectron", "mom", None)
    assert columns["missing"] == {"tofBeta": [NO_TOF]}
    assert card["details"]["scales"] == pytest.approx({"dedx": 80, "beta_tof": 1}, rel=0.003)
    assert card["training"]["electron_fraction"] == pytest.approx(0.2, abs=0.003)
    assert card["training"]["tracks"]["test"] == pytest.approx(100_000, abs=1000)


def test_a_mark_and_nan_get_the_same_score(toy_model, small):
    unmarked = small.replace(NO_TOF, np.nan)
    np.testing.assert_array_equal(scores(toy_model, small), scores(toy_model, unmarked))


def test_a_measurement_that_training_always_had_may_be_missing(toy_model, fresh):
    tracks = fresh[fresh.tofBeta != NO_TOF][:50_000]
    score = scores(toy_model, tracks.assign(**{"tpc dE/dx": np.nan}))
    assert roc_auc_score(tracks.isElectron, score) > 0.87
    assert score.mean() == pytest.approx(0.2, abs=0.04)


def test_every_form_of_a_table_gives_the_same_model(small):
    flat = {name.replace("/", "_"): small[name].to_numpy() for name in small}
    mapping = {"Track.tpc dE/dx": "tpc dE_dx"}
    signed = small.assign(isElectron=2 * small.isElectron - 1)
    coded = small.assign(isElectron=np.where(small.isElectron, -11, 211))
    inputs = [
        saved(small),
        saved(signed.rename(columns=str.upper), "excel.csv", sep=";", decimal=","),
        saved(coded.replace(NO_TOF, np.nan), "coded.csv"),
        RootSource(write_tree("flat.root", flat), mapping=mapping),
    ]
    found = []
    for each in inputs:
        train_eid(each, "e.onnx", label="isElectron", overwrite=True, **QUICK)
        found.append(scores("e.onnx", small.replace(NO_TOF, np.nan)))
    assert all(np.array_equal(found[0], other) for other in found[1:])


def test_signal_and_background_files_with_weights(cli, fresh):
    table = toy_tracks(30_000, seed=6, fraction=0.5)
    electrons, hadrons = (table[table.isElectron == k].drop(columns="isElectron") for k in (1, 0))
    files = ("--signal", saved(electrons.assign(w=1), "e.csv"))
    files += ("--background", saved(hadrons.assign(w=4), "h.csv"))
    naming = ("--features", FEATURES, "--momentum", "mom", "--weight", "w", "--epochs", 6)
    cli("train", "eid", *files, *naming, "-o", "e.onnx")
    assert scores("e.onnx", fresh).mean() == pytest.approx(0.2, abs=0.005)
    assert "AUC 0.99" in cli("evaluate", "e.onnx", *files, "--held-out", "-o", "report")


@pytest.mark.parametrize("form", ["event column", "jagged", "repeated rows"])
def test_what_belongs_together_is_never_split(small, form):
    table = small.rename(columns={"tpc dE/dx": "dedx"}).assign(number=np.arange(6000) // 10)
    path = saved(table.rename(columns={"number": "event"}).assign(number=table.number))
    if form == "jagged":
        lists = table.groupby(table.number.to_numpy()).agg(list)
        lists.to_parquet(path := "jagged.parquet", index=False)
    elif form == "repeated rows":
        path = saved(pd.concat([table[::10]] * 10))
    tracks = labelled(path, features="mom,dedx,number", momentum="mom", label="isElectron")
    sets = [set(tracks.columns["number"][m]) for m in tracks.split(["mom"], 0, 0.5).values()]
    assert sum(map(len, sets)) == len(set.union(*sets)) == 600
    assert len(sets[2]) == pytest.approx(300, abs=40)


def test_track_cuts_bound_the_sample_and_the_selection(cli, small):
    table = small.assign(hits=np.arange(6000) % 40)
    cut = ("--cut", "hits=20:", "--epochs", 5)
    printed = cli("train", "eid", saved(table), *NAMING, *cut, "-o", "e.onnx")
    assert "Left out 3,000 tracks outside the track cuts" in printed
    selected = ElectronPID(model="e.onnx", threshold=0).predict(table)["selected"]
    assert selected.tolist() == (table.hits >= 20).tolist()


def test_a_minidst_gives_the_papers_inputs_that_it_has(e_model, minidst_tracks):
    card = recochain.inspect(e_model)["card"]
    assert len(card["inputs"]) == 10
    assert not {"chi2_fit", "chi2_vertex"} & set(card["inputs"])
    unlabelled = (minidst_tracks.slice(0, 70)["pdg"] == 0).sum()
    assert card["training"]["left_out"]["without a label"] == unlabelled


def test_unlabelled_tracks_are_not_background_and_secondaries_stand_in_for_them(minidst_tracks):
    tracks = labelled(MINIDST)
    assert (tracks.truth["species"] != 0).all()
    assert tracks.weights.sum() == pytest.approx(len(minidst_tracks))
    stand_ins = tracks.take(tracks.truth["stand_in"])
    assert np.isnan(stand_ins.columns["e_over_p"]).all()
    assert stand_ins.weights.sum() == pytest.approx(293)


def test_the_measurements_are_recognised_under_other_names():
    names = ["nSigmaDedx", "dEdxITS", "dEdxTPC", "emcBeta", "fTOFbeta", "EoverP", "step"]
    assert list(roles_among(names).values()) == ["dEdxTPC", "fTOFbeta", "emcBeta", "EoverP"]
    assert roles_among(["nSigmaDedx", "dEdxITS", "NclusterPIDTPC"]) == {}


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ("isElectron == 1", (), "no hadrons in the input"),
        ("isElectron == 0", (), "no electrons in the input"),
        ("mom < 1.5", ("--kind", "bdt-binned"), "at p of 1.6 to 5"),
        ({"tofBeta": 0.9}, (), "tofBeta is 0.9 for every track"),
        ({"tofBeta": np.nan}, (), "tofBeta is always missing"),
        ({"isElectron": np.arange(6000) % 3}, (), "has the values 0, 1, 2"),
        ({"isElectron": np.nan}, (), "no track has a true isElectron"),
        ({"isElectron": "yes"}, (), "isElectron"),
        ({"weight": -1}, (), "weight are negative"),
        ({"mom": np.linspace(200, 3000, 6000)}, (), "--intervals"),
        ({}, ("--label", "truth"), "has no truth"),
        ({}, ("--weight", "w"), "has no w"),
        ({}, ("--features", "mom,tofBeat"), "tofBeta"),
        ({}, ("--features", "mom,ISELECTRON"), "is the label"),
        ({"event": 1}, (), "the column event has 1 values"),
        ({}, ("--missing", "beta=0"), "it is not read"),
        ({}, ("--cut", "mom=9:"), "track cuts"),
        ({}, ("--intervals", "1,0.5"), "rising edges"),
        ({}, ("--kind", "cuts"), "e_over_p"),
        ({}, ("--background", "tracks.csv"), "neither signal nor background"),
    ],
)
def test_unusable_training_input_is_refused(refused, small, change, options, cause):
    table = small.query(change) if isinstance(change, str) else small.assign(**change)
    assert cause in refused("train", "eid", saved(table), *NAMING, *options, "-o", "e.onnx")


def test_a_value_that_a_cut_admits_is_no_mark_and_a_marked_code_is_no_hadron(cli, small):
    shared = np.maximum(np.arange(6000) % 100 - 59, 0)
    pdg = np.where(np.arange(6000) % 10 == 0, -999, np.where(small.isElectron, 11, 211))
    path, features = saved(small.assign(shared=shared, pdg=pdg)), f"{FEATURES},shared"
    options = {"features": features, "momentum": "mom"}
    assert len(labelled(path, **options)) == 5400
    assert len(labelled(path, **options, cuts={"shared": (None, 0)})) == 3240
    assert np.isnan(labelled(path, **options).columns["shared"]).any()
    assert not np.isnan(labelled(path, **options, missing={"shared": []}).columns["shared"]).any()


def test_a_weight_that_only_a_later_file_has_is_refused(refused, small):
    files = saved(small[:3000], "a.csv"), saved(small[3000:].assign(weight=5), "b.csv")
    assert "b.csv has Track.weight" in refused("train", "eid", *files, *NAMING, "-o", "e.onnx")


@pytest.mark.parametrize(
    ("kind", "absent", "status"),
    [("cuts-tpc", "torch lightgbm", 0), ("bdt", "torch", 0), ("smooth", "torch", 2)],
)
def test_a_kind_needs_only_its_own_library(small, kind, absent, status):
    script = (
        "import sys; from importlib.machinery import PathFinder as P; find = P.find_spec;"
        f"P.find_spec = lambda n, *args: None if n in {absent.split()} else find(n, *args);"
        "from recochain.cli.main import main; sys.exit(main())"
    )
    command = [
        "train",
        "eid",
        saved(small),
        *NAMING,
        "--kind",
        kind,
        "--epochs",
        "2",
        "-o",
        "e.onnx",
    ]
    done = subprocess.run([sys.executable, "-c", script, *command], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert ("recochain[train]" in done.stderr) == bool(status)

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import recochain
from mpd_tasks import ElectronPID, import_onnx
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.statistics import Ranked, kolmogorov_smirnov, score_histograms, share
from recochain.models.builder import Builder
from support import MINIDST, write_tree
from toy_tracks import NAMING, toy_tracks


def labelled(electron, weights=1.0, **truth):
    weights = np.broadcast_to(weights, len(electron))
    return Labelled(
        {"p": np.arange(len(electron), dtype=np.float32)},
        {"electron": electron, "weight": weights, **truth},
        "p",
    )


def test_the_report_needs_no_names_and_agrees_with_predict(cli, toy_model, fresh):
    tracks = fresh[:40_000]
    tracks.to_parquet("new.parquet")
    Path("<b>$x.onnx").symlink_to(toy_model)
    printed = cli("evaluate", "<b>$x.onnx", "--on", "new.parquet", "-o", "report")
    metrics, page = (Path("report", n).read_text() for n in ("metrics.json", "report.html"))
    metrics, found = json.loads(metrics), ElectronPID(model=toy_model).predict(tracks)
    assert metrics["auc"] == pytest.approx(roc_auc_score(tracks.isElectron, found["score"]))
    assert metrics["purity"] == pytest.approx(tracks.isElectron[found["selected"]].mean())
    assert metrics["efficiency"] == pytest.approx(found["selected"][tracks.isElectron == 1].mean())
    assert "Warning" not in printed
    assert page.count("<img") == 4 and "<b>" not in page
    model, cuts = metrics["models"]["<b>$x"], metrics["cuts"]["cuts, TPC+TOF"]
    assert model["pair_gain"] == pytest.approx((model["efficiency"] / cuts["efficiency"]) ** 2)
    for row in model["intervals"]:
        assert next(iter(row["permutation_importance"])) == "tpc dE/dx"
    varied = {name: row["<b>$x"] for name, row in metrics["variations"].items()}
    assert varied["dE/dx +5%"]["purity"] < model["purity"] - 0.01
    assert varied["dE/dx -5%"]["efficiency"] < model["efficiency"] - 0.05
    assert varied["TOF smeared by 100 ps more"]["efficiency"] < model["efficiency"]
    assert not any("ECal" in name for name in varied)


def test_held_out_tracks_give_the_cards_figures_and_others_a_warning(e_model):
    options = {"events": (0, 70), "variations": False}
    held_out = recochain.evaluate(e_model, MINIDST, "held", held_out=True, **options)
    test = recochain.inspect(e_model)["card"]["metrics"]["test"]
    assert (held_out["tracks"], held_out["auc"]) == (test["tracks"], pytest.approx(test["auc"]))
    assert list(held_out["cuts"]) == ["cuts, TPC", "cuts, TPC+TOF", "cuts, TPC+TOF+ECal"]
    warnings = recochain.evaluate(e_model, MINIDST, "all", **options)["warnings"]
    assert any("was trained on" in each for each in warnings)
    assert any("do not support 99% purity" in each for each in warnings)


def test_what_would_stop_a_run_is_reported(cli, toy_model):
    tracks = toy_tracks(5000, seed=7, fraction=0.05)
    tracks.assign(**{"tpc dE/dx": tracks["tpc dE/dx"] * 1.2}).to_parquet("other.parquet")
    printed = cli("evaluate", toy_model, "--on", "other.parquet", "--no-variations", "-o", "report")
    assert "would stop on these tracks" in printed
    assert "overtrained, or these tracks are of another kind" in printed
    assert "electron_fraction=0.0" in printed


def test_the_mapping_and_the_ecal_scale_are_not_needed_again(cli, minidst_tracks):
    def held_out_auc(path, *options):
        kind = ("--kind", "cuts", "--overwrite")
        cli("train", "eid", path, *options, *kind, "-o", "cuts.onnx")
        metrics = recochain.evaluate(
            "cuts.onnx", path, "report", held_out=True, variations=False, overwrite=True
        )
        assert metrics["auc"] == recochain.inspect("cuts.onnx")["card"]["metrics"]["test"]["auc"]
        return metrics["auc"]

    assert held_out_auc(MINIDST, "--set", "MiniDst.ecal_scale=1") > 0.7
    columns = {"loss" if n == "dedx" else n: v for n, v in minidst_tracks.columns.items()}
    assert held_out_auc(write_tree("own.root", columns), "--map", "Track.dedx=loss") > 0.7


def test_one_class_is_refused(refused, toy_model, fresh):
    fresh[:900].query("isElectron == 0").to_parquet("hadrons.parquet")
    assert "no electrons" in refused("evaluate", toy_model, "--on", "hadrons.parquet", "-o", "out")


def test_auc_is_scikit_learns_with_ties_and_weights():
    rng = np.random.default_rng(0)
    electron, weights = rng.random(500) < 0.3, rng.exponential(size=500)
    score = np.round(rng.normal(electron))
    expected = roc_auc_score(electron, score, sample_weight=weights)
    assert Ranked(score, labelled(electron, weights)).auc() == pytest.approx(expected)


def test_copies_within_an_event_do_not_shrink_an_error():
    passed = np.arange(400) < 100
    once = share(passed, np.ones(400, bool), labelled(passed))
    assert once == pytest.approx((0.25, np.sqrt(0.25 * 0.75 / 400)))
    copies = labelled(np.repeat(passed, 9), event=np.arange(3600) // 9)
    assert share(copies.electron, np.ones(3600, bool), copies) == pytest.approx(once)


def test_the_ks_test_is_scipys_and_keeps_its_size_with_weights():
    rng, electron = np.random.default_rng(0), np.arange(4000) < 2000

    def sample(shift=0.0, weights=1.0):
        log_odds = rng.normal(shift, 4, 4000)
        return log_odds, score_histograms(1 / (1 + np.exp(-log_odds)), labelled(electron, weights))

    (a, first), (b, second) = sample(), sample(0.5)
    expected = stats.ks_2samp(a[electron], b[electron]).pvalue
    assert expected < 0.01
    assert 1 <= kolmogorov_smirnov(first, second)["electrons"] / expected < 5
    pairs = [[sample(weights=rng.lognormal(size=4000))[1] for _ in "ab"] for _ in range(200)]
    assert 0.02 < np.mean([kolmogorov_smirnov(*pair)["hadrons"] < 0.1 for pair in pairs]) < 0.15


def test_the_split_and_the_weights_are_the_trainings(cli, refused):
    table = toy_tracks(4000, seed=9).assign(evt=np.arange(4000) // 8)
    table.assign(weight=1 + 9 * table.isElectron).to_parquet("own.parquet")
    options = ("--kind", "cuts-tpc", "--event", "evt", "--weight", "none")
    cli("train", "eid", "own.parquet", *NAMING, *options, "-o", "e.onnx")
    metrics = recochain.evaluate("e.onnx", "own.parquet", "report", held_out=True, variations=False)
    assert metrics["purity"] == recochain.inspect("e.onnx")["card"]["metrics"]["test"]["purity"]
    assert metrics["warnings"] == []
    command = ("evaluate", "e.onnx", "--held-out", "-o", "other", "--on")
    assert "needs the --event" in refused(*command, "own.parquet", "--event", "none")
    table.drop(columns="evt").to_parquet("bare.parquet")
    assert "has no evt" in refused(*command, "bare.parquet")


def test_a_users_classifier_is_compared_on_its_own_marks_at_an_honest_working_point(
    toy_model, fresh
):
    graph = Builder(["tpc dE/dx", "tofBeta"])
    dedx, beta = graph.inputs.values()
    own = ((dedx - 75) / 2 + (beta < 0).where(0, 100 * (beta - 0.995))).op("Sigmoid")
    onnx.save(graph.finish({"probability": own}), "raw.onnx")
    import_onnx("raw.onnx", "own.onnx")
    tracks = fresh[:60_000]
    tracks.to_parquet("new.parquet")
    settings = {"ElectronPID.purity": 0.95}
    metrics = recochain.evaluate(["own.onnx", toy_model], "new.parquet", "out", settings=settings)
    theirs, ours = metrics["models"].values()
    score = ElectronPID(model="own.onnx", threshold=0.5).predict(tracks)["score"]
    assert metrics["auc"] == theirs["auc"] == pytest.approx(roc_auc_score(tracks.isElectron, score))
    assert theirs["unscored"] == 0 and theirs["auc"] < ours["auc"]
    assert 0.95 < theirs["purity"] < 0.97 and theirs["efficiency"] > 0.8
    assert metrics["variations"]["dE/dx +5%"]["own"]["purity"] < 0.93
    with pytest.warns(UserWarning, match="give threshold"):
        assert not ElectronPID(model="own.onnx").predict(tracks)["selected"].any()


def test_a_model_is_loaded_into_onnxruntime_once(e_model, monkeypatch):
    loaded, session = [], onnxruntime.InferenceSession
    monkeypatch.setattr(
        onnxruntime, "InferenceSession", lambda *args: loaded.append(args[0]) or session(*args)
    )
    recochain.evaluate(e_model, MINIDST, "report", variations=False, progress=False)
    assert loaded.count(e_model.read_bytes()) <= 1 <= len(loaded)

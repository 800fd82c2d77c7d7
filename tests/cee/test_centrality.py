import pickle
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import onnxruntime
import pandas as pd
import pytest

import recochain
from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, train_centrality
from cee_tasks.evaluation.prior import prior_weights
from recochain import Chain, InputError
from recochain.descriptions import bundled
from support import EMPTY, PAR, SPLIT, UU, assert_same, branches, collect, write_tree


def reco(model, **options):
    return [Digitizer(), HitBuilder(), CentralityEstimator(model=model, **options)]


@pytest.fixture
def unseen(b_model):
    return collect(reco(b_model), UU, seed=5, events=(1500, None))


def real_data(calibration, change=lambda time: time, events=slice(None)):
    """Digis in a file that recochain did not write."""
    digis = collect([Digitizer(calibration=calibration)], UU)["ETofDigi"].to_awkward()[events]
    columns = {"channel": digis["channel"], "time": change(digis["time"])}
    return write_tree("real.root", {"ETofDigi": columns})


def test_accuracy_and_coverage_on_unseen_events(unseen):
    b, found = unseen["Event"]["b"], unseen["Centrality"]
    assert np.mean(abs(found["b"] - b)) < 1.8
    assert np.mean((found["b_low"] <= b) & (b <= found["b_high"])) == pytest.approx(0.68, abs=0.1)
    assert ((found["b_low"] <= found["b"]) & (found["b"] <= found["b_high"])).all()
    assert np.isnan(found["percentile"]).all()


def test_the_answer_does_not_depend_on_the_batch(b_model, unseen):
    alone = collect(reco(b_model), UU, seed=5, events=(1500, 1600), chunk=1)["Centrality"]
    np.testing.assert_allclose(alone["b"], unseen["Centrality"]["b"][:100], atol=1e-4)


def test_events_without_hits_get_nan(b_model):
    events = collect([Digitizer(noise_rate=0), *reco(b_model)[1:]], SPLIT)
    silent = events["ETofHit"].counts == 0
    assert silent.sum() == 6
    for values in list(events["Centrality"].columns.values())[:3]:
        assert np.isnan(values).tolist() == silent.tolist()
    assert Chain(reco(b_model)).run(EMPTY, "empty.root").events_kept == 0


def test_predict_equals_the_chain_in_every_shape(b_model, unseen):
    estimator = pickle.loads(pickle.dumps(CentralityEstimator(model=b_model)))
    hits, expected = unseen["ETofHit"].to_awkward(), unseen["Centrality"]["b"]
    np.testing.assert_allclose(estimator.predict(hits)["b"], expected, atol=1e-4)
    lists = {name: hits[name].tolist() for name in ("y", "x", "time")}
    np.testing.assert_allclose(estimator.predict(lists)["b"], expected, atol=1e-4)
    for one in (hits[3], hits[3].to_numpy(), pd.DataFrame(hits[3].tolist())):
        assert estimator.predict(one)["b"] == pytest.approx(expected[3], abs=1e-4)
    for time in ([], [12.0, np.nan], [np.inf]):
        assert np.isnan(estimator.predict({"time": time, "x": time[::-1], "y": time})["b"])
    with pytest.raises(InputError, match="column y is missing"):
        estimator.predict({"time": [1.0], "x": [1.0]})


def test_the_file_alone_gives_the_answer(b_model, unseen):
    hits = unseen["ETofHit"]
    feed = {name: hits[name] for name in ("time", "x", "y")}
    feed |= {"event": hits.event_index, "n_hits": hits.counts}
    (b,) = onnxruntime.InferenceSession(b_model).run(["b"], feed)
    np.testing.assert_allclose(b, unseen["Centrality"]["b"], atol=1e-4)
    assert b"particle_set.py" not in b_model.read_bytes()


def test_predicting_loads_neither_torch_nor_numba(b_model):
    script = (
        "import sys, cee_tasks\n"
        f"estimator = cee_tasks.CentralityEstimator(model='{b_model}')\n"
        "assert estimator.predict({'time': [13.0], 'x': [1.0], 'y': [2.0]})['b'] >= 0\n"
        "print({'torch', 'numba', 'mpd_tasks'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_cee_reco_starts_where_the_file_lets_it(cli, refused, b_model):
    def reco_of(source, output, *options):
        return cli("run", "cee-reco", source, "--model", b_model, "-o", output, *options)

    reco_of(UU, "direct.root")
    cli("run", "cee-digi", UU, "-o", "all.root", "--keep", "ETofPoint,ETofDigi")
    cli("run", "cee-digi", UU, "-o", "hits.root", "--keep", "ETofHit")
    assert "stage: Digitizer\n" in reco_of("all.root", "a.root", "--seed", "99")
    assert "stage: Digitizer, HitBuilder\n" in reco_of("hits.root", "b.root")
    for path in ("a.root", "b.root"):
        np.testing.assert_allclose(
            branches(path)["Centrality_b"], branches("direct.root")["Centrality_b"], atol=1e-4
        )
    message = refused(
        *("run", "cee-reco", "hits.root", "--model", b_model, "-o", "c.root"),
        *("--set", "Digitizer.efficiency=0.5"),
    )
    assert "Digitizer needs ETofPoint" in message


def test_a_setting_makes_its_stage_and_the_later_ones_run_again(cli, b_model):
    cli("run", "cee-digi", UU, "-o", "all.root", "--keep", "ETofPoint,ETofDigi,ETofHit")
    options = ("--model", b_model, "--set", "Digitizer.efficiency=0.8")
    cli("run", "cee-reco", "all.root", "-o", "again.root", *options)
    cli("run", "cee-reco", UU, "-o", "direct.root", *options)
    assert_same(branches("again.root")[["ETofHit_time"]], branches("direct.root")[["ETofHit_time"]])


def test_real_data_runs_with_its_calibration(cli, b_model):
    options = ("--model", b_model, "--calibration", PAR, "-o", "out.root")
    cli("run", "cee-reco", real_data(PAR), *options)
    out, truth = branches("out.root"), collect([], UU)["Event"]["b"]
    assert np.isnan(out["Event_b"].to_numpy()).all()
    assert np.mean(abs(out["Centrality_b"] - truth)[1500:]) < 1.9


@pytest.mark.parametrize(
    ("calibration", "change", "message"),
    [
        (PAR, lambda time: time, "not calibrated"),
        (PAR, lambda time: time - 2.5, "not calibrated"),
        ("none", lambda time: time * 1000, "times in ns"),
        ("none", lambda time: time * 1e-9, "median"),
        ("none", lambda time: time + 1, "after light"),
        ("none", lambda time: time - 1, "after light"),
    ],
)
def test_times_unlike_the_training_stop_the_run(
    cli, refused, b_model, calibration, change, message
):
    command = ["run", "cee-reco", real_data(calibration, change), "--model", b_model]
    command += ["--calibration", "none", "-o", "out.root"]
    assert message in refused(*command)
    cli(*command, "--no-check-inputs")
    chain = recochain.inspect("out.root")["provenance"]["chain"]
    assert chain[-1]["parameters"]["check_inputs"] is False


@pytest.mark.parametrize("b_range", [(0, 1.5), (5, 6), (11, 12)])
def test_triggered_data_is_ordinary(b_model, b_range):
    b = collect([], UU)["Event"]["b"]
    chosen = (b > b_range[0]) & (b < b_range[1])
    tasks = [HitBuilder(calibration="none"), CentralityEstimator(model=b_model)]
    assert Chain(tasks).run(real_data("none", events=chosen)).events_kept == chosen.sum()


def test_each_file_is_checked(refused, b_model):
    Path(real_data("none")).rename("good.root")
    inputs = ["good.root", real_data(PAR)]
    options = ("--model", b_model, "--calibration", "none", "-o", "out.root")
    assert "real.root" in refused("run", "cee-reco", *inputs, *options)


def test_hits_made_otherwise_than_in_training_are_refused(refused, b_model, e_model):
    Path("moved.toml").write_text(
        Path(bundled("cee_etof.toml")).read_text().replace("265.", "268.")
    )
    command = ("run", "cee-reco", UU, "-o", "out.root")
    assert "geometry" in refused(*command, "--model", b_model, "--geometry", "moved.toml")
    assert "merging" in refused(*command, "--model", b_model, "--set", "HitBuilder.merge=true")
    assert "delays" in refused(*command, "--model", b_model, "--set", "HitBuilder.calibration=none")
    assert "is a model for ElectronPID" in refused(*command, "--model", e_model)
    assert "not ONNX" in refused(*command, "--model", PAR)
    assert "--model" in refused(*command)


def test_the_prior_pulls_the_estimate_and_a_cross_section_gives_percentiles(unseen):
    card = train_centrality(UU, "bdb.onnx", cross_section=6.9, events=(0, 1500), epochs=25)
    found = CentralityEstimator(model="bdb.onnx").predict(unseen["ETofHit"].to_awkward())
    np.testing.assert_allclose(found["percentile"], 100 * np.pi * found["b"] ** 2 / 690, rtol=1e-4)
    assert found["b"].mean() > unseen["Centrality"]["b"].mean() + 0.3
    assert sum(card.training["events"].values()) == 1500
    assert recochain.inspect("bdb.onnx")["card"]["training"]["prior"] == "bdb"


@pytest.mark.parametrize(("prior", "mean"), [("flat", 6), ("bdb", 8)])
def test_weights_undo_the_samples_b_distribution(prior, mean):
    b = 12 * np.random.default_rng(0).beta(0.7, 1.3, 50_000)
    assert np.average(b, weights=prior_weights(b, prior)) == pytest.approx(mean, abs=0.05)


def test_unusable_training_input_is_refused(refused):
    points = collect([], SPLIT, keep=["ETofPoint"])["ETofPoint"].to_awkward()
    columns = {"ETofPoint": {name: points[name] for name in ak.fields(points)[:5]}}
    header = {"MCEventHeader_fB": np.zeros(200), "MCEventHeader_fIsSet": np.zeros(200, bool)}

    def train(*inputs):
        return refused("train", "centrality", *inputs, "-o", "b.onnx")

    assert "b is not set" in train(write_tree("in.root", columns))
    assert "b is not set" in train(write_tree("in.root", columns | header))
    assert "in every event" in train(write_tree("in.root", columns | {"b": np.full(200, 3.0)}))
    assert "more than once" in train(SPLIT, SPLIT)
    assert "no events" in train(EMPTY)
    assert "'bdb' or 'flat'" in train(SPLIT, "--prior", "uniform")


def test_many_events_in_one_flat_table_are_not_one_event(refused, b_model, unseen):
    hits, estimator = unseen["ETofHit"].slice(0, 20), CentralityEstimator(model=b_model)
    places = {name: hits[name] for name in ("time", "x", "y")}
    for table in (
        hits.columns,
        places | {"event": hits.event_index},
        ak.to_dataframe(hits.to_awkward()[["time", "x", "y"]]),
    ):
        with pytest.raises(InputError, match="several events"):
            estimator.predict(table)
    assert np.isnan(estimator.predict(places)["b"])
    flat = write_tree("flat.root", hits.columns)
    assert "one row" in refused("run", "cee-reco", flat, "--model", b_model, "-o", "out.root")


def test_positions_in_metres_are_refused(b_model, unseen):
    hits = unseen["ETofHit"].to_awkward()
    with pytest.raises(InputError, match="positions in cm"):
        CentralityEstimator(model=b_model).predict(
            {"time": hits["time"], "x": hits.x / 100, "y": hits.y / 100}
        )


def test_a_skim_without_the_record_keeps_its_uids_and_its_guards(cli, refused, b_model):
    def skim(name, collection, tasks):
        events = collect(tasks, UU)
        header = {f"Event_{key}": values for key, values in events["Event"].columns.items()}
        rows = events[collection].to_awkward()
        return write_tree(name, header | {collection: {key: rows[key] for key in rows.fields}})

    command = ("run", "cee-reco", "--model", b_model, "-o", "out.root")
    assert "merging" in refused(
        *command, skim("hits.root", "ETofHit", [Digitizer(), HitBuilder(merge=True)])
    )
    assert "--calibration simulated" in refused(
        *command, skim("digis.root", "ETofDigi", [Digitizer()])
    )
    cli(*command, "digis.root", "--calibration", "simulated")
    assert branches("out.root")["Event_uid"].tolist() == collect([], UU)["Event"]["uid"].tolist()

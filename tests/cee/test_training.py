import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import recochain
from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, PhaseSpaceBinner, train_centrality
from cee_tasks.evaluation.cross_section import percentiles_for
from cee_tasks.evaluation.prior import prior_weights
from recochain import Chain, InputError
from recochain.io.spill import spilled
from recochain.training import checkpoint, loop
from support import UU, branches, collect, write_tree

HIT_KINDS = ["cnn-hit", "gat-hit", "gat-hit-far", "gat-hit-near", "fc-hit"]


def weights_of(path):
    return [(each.name, each.raw_data) for each in onnx.load(path).graph.initializer]


@pytest.mark.parametrize("kind", HIT_KINDS)
def test_each_kind_trains_exports_and_runs(cli, simulated, kind_model, kind):
    model = kind_model(kind)
    cli("run", "cee-reco", simulated, "--model", model, "--events", "70:76", "-o", "out.root")
    out, estimator = branches("out.root"), CentralityEstimator(model=model)
    assert np.ptp(out["Centrality_b"]) > 0
    assert (out["Centrality_b_low"] <= out["Centrality_b"]).to_numpy().all()
    hits = {name: out[f"ETofHit_{name}"][2].to_numpy() for name in ("strip", "time", "x", "y")}
    backwards = {name: values[::-1] for name, values in hits.items()}
    assert estimator.predict(backwards)["b"] == pytest.approx(out["Centrality_b"][2], abs=1e-3)
    for broken in (
        {name: values[:0] for name, values in hits.items()},
        hits | {"strip": hits["strip"] + 672},
        hits | {"strip": hits["strip"] - 672},
        hits | {"time": hits["time"] * np.nan},
    ):
        assert np.isnan(estimator.predict(broken)["b"])
    with pytest.raises(InputError, match="column strip is missing"):
        estimator.predict({name: hits[name] for name in ("time", "x", "y")})


@pytest.mark.parametrize(("kind", "epochs"), [("cnn-hit", 2), ("gat-hit", 2), ("fc-hit", 9)])
@pytest.mark.usefixtures("no_export")
def test_the_papers_kinds_learn(kind, epochs):
    card = train_centrality(UU, "m.onnx", kind=kind, prior="flat", epochs=epochs)
    assert card.metrics["test"]["mae"] < 0.75 * card.metrics["test"]["mae_of_constant"]
    shares = np.divide(list(card.training["events"].values()), 2000)
    np.testing.assert_allclose(shares, [0.64, 0.16, 0.2], atol=0.03)


@pytest.mark.parametrize(("kind", "other"), [("cnn-ps-fw", "total"), ("cnn-ps-tot", "forward")])
def test_phase_space_kinds_get_their_own_acceptance(cli, simulated, kind_model, kind, other):
    model = kind_model(kind)
    test = recochain.inspect(model)["card"]["metrics"]["test"]
    assert test["mae"] < 0.6 * test["mae_of_constant"]
    cli("run", "cee-reco", simulated, "--model", model, "--events", ":200", "-o", "out.root")
    out, estimator = branches("out.root"), CentralityEstimator(model=model)
    images = out["PhaseSpace_image"].to_numpy()
    np.testing.assert_allclose(
        estimator.predict({"image": images})["b"], out["Centrality_b"], atol=1e-4
    )
    assert np.isnan(estimator.predict({"image": 0 * images[0]})["b"])
    with pytest.raises(InputError, match="30 x 30"):
        estimator.predict({"image": images[:, :20]})
    with pytest.raises(InputError, match="acceptance"):
        Chain([PhaseSpaceBinner(acceptance=other), estimator]).run(simulated)


@pytest.mark.usefixtures("no_export")
def test_an_interrupted_training_resumes_to_the_same_weights(cli, refused, monkeypatch):
    command = ("train", "centrality", UU, "--epochs", 3, "-o")
    cli(*command, "whole.onnx")
    save, saves = checkpoint.Checkpoint.save, iter(range(30, -1, -1))

    def save_and_die(self, state):
        save(self, state)
        if not next(saves):
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(checkpoint.Checkpoint, "save", save_and_die)
        train_centrality(UU, "m.onnx", epochs=3, progress=False)
    assert not Path("m.onnx").exists()
    assert "--resume" in refused(*command, "m.onnx")
    assert "another prior" in refused(*command, "m.onnx", "--resume", "--prior", "flat")
    worse = ("--set", "Digitizer.efficiency=0.9")
    assert "another input" in refused(*command, "m.onnx", "--resume", *worse)
    steps, batches = [], loop._batches
    monkeypatch.setattr(loop, "_batches", lambda *args: steps.append(args[2]) or batches(*args))
    cli(*command, "m.onnx", "--resume")
    assert steps == [31]
    assert weights_of("m.onnx") == weights_of("whole.onnx")
    assert not Path("m.onnx.checkpoint").exists()


@pytest.mark.usefixtures("no_export")
def test_training_stops_ten_epochs_after_its_best_or_when_its_time_is_up():
    training = train_centrality(UU, "a.onnx", kind="fc-hit", epochs=5000, events=(0, 100)).training
    assert training["stopped_by"] == "patience"
    assert training["epochs"] == training["best_epoch"] + 10
    training = train_centrality(UU, "b.onnx", kind="fc-hit", minutes=1e-9).training
    assert training["stopped_by"] == "time" and training["epochs"] < 1


def test_spilled_events_are_the_same_events(simulated):
    chain = Chain([Digitizer(), PhaseSpaceBinner()])
    run = chain.start(recochain.RootSource(simulated), chunk=70)
    mapped, plain = spilled(run.chunks(), run.plan.written), collect(chain.tasks, simulated)
    for name, rows in plain.collections.items():
        np.testing.assert_equal(mapped[name].columns, rows.columns)
        np.testing.assert_equal(mapped[name].offsets, rows.offsets)
    assert not mapped["ETofDigi"]["time"].flags.owndata


@pytest.mark.usefixtures("no_export")
def test_the_samples_b_distribution_does_not_bias_the_estimate():
    """Hits say nothing of b here, so the answer is the prior's median."""
    hits = collect([Digitizer(), HitBuilder()], UU)["ETofHit"].to_awkward()
    b = 12 * np.random.default_rng(0).beta(0.8, 1.2, 2000)
    path = write_tree("in.root", {"ETofHit": {n: hits[n] for n in hits.fields}, "b": b})
    for prior, median in (("bdb", 12 / 2**0.5), ("flat", 6)):
        train_centrality(path, f"{prior}.onnx", prior=prior, epochs=4)
        found = CentralityEstimator(model=f"{prior}.onnx").predict(hits)["b"]
        assert np.median(found) == pytest.approx(median, abs=0.6)
    assert np.median(b) < 4.7


def test_a_grid_of_b_gets_smooth_weights():
    b = np.r_[np.repeat(np.arange(121) / 10, 200), np.linspace(12.05, 16, 3000)]
    weights = prior_weights(b, "flat")[(b > 0.5) & (b < 11.5)]
    assert weights.max() < 1.01 * weights.min()


def test_a_thin_tail_does_not_take_over_the_weights():
    rng = np.random.default_rng(0)
    b = 16 * np.sqrt(rng.random(10_000))
    stray = np.r_[b[b < 12], 15.5]
    reactions = b[b < rng.normal(14, 0.6, len(b))]
    for sample in (stray, stray[-500:], reactions):
        weights = prior_weights(sample, "bdb")
        assert weights.mean() ** 2 / np.mean(weights**2) > 0.85
        assert np.average(sample, weights=weights) == pytest.approx(sample.mean(), abs=0.35)


def test_percentiles_count_the_events_that_react():
    rng = np.random.default_rng(0)
    b = 16 * rng.random(100_000)
    collisions = 5 * (b < rng.normal(14, 0.6, len(b)))
    found = percentiles_for(b, collisions, None)
    assert found.barn == pytest.approx(np.pi * (14**2 + 0.6**2) / 100, rel=0.005)
    assert found.b_at(25) == pytest.approx(7, abs=0.03)
    assert percentiles_for(b[b < 12], collisions[b < 12], None) is None
    assert percentiles_for(b[collisions > 0], collisions[collisions > 0], None) is None
    assert percentiles_for(b, np.full(len(b), -1), None) is None


@pytest.mark.usefixtures("no_export")
def test_the_card_states_the_model_dependence(cli, simulated, b_model):
    assert "not measured" in recochain.inspect(b_model)["card"]["metrics"]["model_dependence"]
    other = ("--other-generator", f"UrQMD={UU}")
    cli("train", "centrality", simulated, "--epochs", 10, *other, "-o", "m.onnx")
    metrics = json.loads(cli("inspect", "m.onnx", "--json"))["card"]["metrics"]
    assert metrics["model_dependence"]["UrQMD"]["mae"] > metrics["test"]["mae"]
    assert metrics["detector_variations"]["nominal"] == pytest.approx(metrics["test"])


def test_another_generator_must_be_other_events(refused):
    command = ("train", "centrality", UU, "-o", "m.onnx", "--other-generator")
    assert "same is no other generator" in refused(*command, f"same={UU}")


def test_an_unknown_kind_is_refused(refused):
    assert "gat-hit" in refused("train", "centrality", UU, "--kind", "gat_hit", "-o", "m.onnx")

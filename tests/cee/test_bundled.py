"""The bundled model, on events that it has never seen. It is also a stored model of format 1."""

from pathlib import Path

import numpy as np
import pytest

import recochain
from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, load_wall
from recochain import Chain, InputError
from recochain.models.model import bundled_models
from support import PAR, UU, branches, collect, write_tree

MODEL = "cee-uu-500"


@pytest.fixture(scope="module")
def events(simulated):
    return collect([Digitizer(), HitBuilder(), CentralityEstimator(model=MODEL)], simulated)


def test_accuracy_coverage_and_percentiles(events):
    true, found = events["Event"]["b"], events["Centrality"]
    answered, reacted = np.isfinite(found["b"]), events["Event"]["collisions"] > 0
    assert abs(found["b"] - true)[true < 12].mean() < 0.62
    covered = (found["b_low"] <= true) & (true <= found["b_high"])
    assert covered[answered].mean() == pytest.approx(0.68, abs=0.03)
    percentile = found["percentile"][answered & reacted]
    for share in (10, 30, 50, 70):
        assert np.mean(percentile < share) == pytest.approx(share / 100, abs=0.035)


def test_its_card():
    path, card = bundled_models()[MODEL], recochain.inspect(MODEL)["card"]
    assert path.stat().st_size < 2_000_000
    assert card["training"]["b_range"] == pytest.approx([0, 16], abs=0.01)
    for test in ("test", "test_reactions"):
        assert card["metrics"][test]["coverage"] == pytest.approx(0.68, abs=0.02)
    assert 6.3 < card["details"]["cross_section"]["barn"] < 7.2
    assert len(card["metrics"]["model_dependence"]) == 2
    assert not any(Path(each["path"]).is_absolute() for each in card["training"]["inputs"])


@pytest.mark.parametrize("b_range", [(0, 3), (6, 8), (12, 14), (14.5, 16)])
def test_triggered_data_passes(events, b_range):
    true = events["Event"]["b"]
    chosen = (true > b_range[0]) & (true < b_range[1])
    found = CentralityEstimator(model=MODEL).predict(events["ETofHit"].take(chosen).to_awkward())
    np.testing.assert_allclose(found["b"], events["Centrality"]["b"][chosen], atol=1e-3)


@pytest.mark.parametrize(
    ("field", "change", "message"),
    [
        ("time", lambda time: time + 0.6, "after light"),
        ("time", lambda time: time - 0.45, "after light"),
        ("x", lambda x: -x, "polarity"),
    ],
)
def test_a_shifted_start_or_a_reversed_field_is_refused(events, field, change, message):
    hits = events["ETofHit"].to_awkward()
    columns = {name: hits[name] for name in ("time", "x", "y")}
    with pytest.raises(InputError, match=message):
        CentralityEstimator(model=MODEL).predict(columns | {field: change(hits[field])})


def test_calibration_restores_the_accuracy_that_new_delays_take(cli, refused, simulated):
    ideal = collect(
        [Digitizer(calibration="simulated:new"), HitBuilder(), CentralityEstimator(model=MODEL)],
        simulated,
    )
    digis = ideal["ETofDigi"].to_awkward()
    write_tree("real.root", {"ETofDigi": {name: digis[name] for name in ("channel", "time")}})
    command = ("run", "cee-reco", "real.root", "--model", MODEL, "-o", "out.root")
    for outdated in ((), ("--calibration", "none"), ("--calibration", PAR)):
        assert "recochain calibrate cee" in refused(*command, *outdated)
    cli("calibrate", "cee", "real.root", "-o", "new.par")
    cli(*command, "--calibration", "new.par")
    estimates = ideal["Centrality"]["b"], branches("out.root")["Centrality_b"].to_numpy()
    best, restored = (np.nanmean(abs(b - ideal["Event"]["b"])) for b in estimates)
    assert restored < 1.03 * best


def test_silent_hardware_is_noticed_in_the_hits(events):
    hits, estimator = events["ETofHit"], CentralityEstimator(model=MODEL)
    rng = np.random.default_rng(0)

    def without(strips):
        return estimator.predict(hits.where(~np.isin(hits["strip"], strips)).to_awkward())

    assert np.isfinite(without(rng.choice(1344, 67, replace=False) // 2)["b"]).mean() > 0.9
    for strips in (range(4 * 96, 5 * 96), range(320, 352), range(0, 672, 4)):
        with pytest.raises(InputError, match="are silent"):
            without(strips)


@pytest.mark.parametrize(("field", "value"), [("projectile", 1000791970), ("beam_energy", 0.53)])
def test_another_system_or_energy_is_refused(refused, events, field, value):
    header = events["Event"].columns | {field: np.full(len(events), value)}
    hits = events["ETofHit"].to_awkward()
    columns = {f"Event_{name}": values for name, values in header.items()}
    path = write_tree("in.root", columns | {"ETofHit": {name: hits[name] for name in hits.fields}})
    message = refused("run", "cee-reco", path, "--model", MODEL, "-o", "out.root")
    assert f"Event.{field} is {value}" in message


def test_too_many_dead_strips_are_refused():
    delays, dead = " 0" * load_wall().n_channels, " ".join(map(str, range(0, 1344, 11)))
    text = f"[ETof]\nChannelDelay: Double_t{delays}\nDeadChannels: Int_t {dead}\n"
    Path("dead.par").write_text(text)
    tasks = [Digitizer(calibration="dead.par"), HitBuilder(), CentralityEstimator(model=MODEL)]
    with pytest.raises(InputError, match="18% of the strips are dead"):
        Chain(tasks).run(UU)

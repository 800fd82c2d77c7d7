"""The bundled model, on collisions that it has never seen. It is a stored model of format 1."""

import numpy as np
import pandas as pd
import pytest

import recochain
from mpd_tasks import CutBasedPID, ElectronPID
from recochain import Chain, InputError
from recochain.models.model import bundled_models
from support import DATA, MINIDST, collect

MODEL = "mpd-bibi-9.2"


def simulated(made_once, name, *options):
    collisions = DATA / "bibi_urqmd.root"
    return made_once(name, "simulate", "mpd", "--input", collisions, "--seed", 5, *options)


@pytest.fixture(scope="module")
def enriched(made_once):
    return simulated(made_once, "bibi_enriched.root", "--enrich", "--reuse", 12)


@pytest.fixture(scope="module")
def natural(made_once):
    path = simulated(made_once, "bibi.root", "--reuse", 3)
    return pd.DataFrame(collect([], path, keep=["Track"])["Track"].columns)


def test_it_keeps_its_purity_and_beats_cuts_that_match_the_paper(enriched):
    metrics = recochain.evaluate(MODEL, enriched, "report", variations=False)
    model, (_, with_tof, with_ecal) = metrics["models"][MODEL], metrics["cuts"].values()
    assert metrics["warnings"] == []
    assert model["purity"] > 0.985 and model["efficiency_gain"] > 1.2
    assert model["efficiency_conversions"] != model["efficiency_other_electrons"]
    assert (with_tof["efficiency"], with_tof["purity"]) == pytest.approx((0.5, 0.8), abs=0.1)
    assert (with_ecal["efficiency"], with_ecal["purity"]) == pytest.approx((0.4, 1), abs=0.05)


def test_the_nominal_bands_are_the_simulations(natural):
    nominal, fitted = (CutBasedPID(bands=b).predict(natural)["selected"] for b in (None, MODEL))
    assert (nominal & fitted).sum() > 0.97 * (nominal | fitted).sum() > 50


@pytest.mark.parametrize("task", [ElectronPID(model=MODEL), CutBasedPID()], ids=["model", "cuts"])
def test_scales_are_judged_though_electrons_are_rare_and_the_mix_is_not(natural, task):
    for name, factor in (("e_over_p", 0.324), ("beta_tof", 1.02), ("dedx", 0.89), ("dedx", 1.12)):
        with pytest.raises(InputError, match=name):
            task.predict(natural.assign(**{name: natural[name] * factor}))
    for query in ("abs(pdg) != 11", "pdg == 2212", "1.6 < dedx < 2.3", "e_over_p > 0.7", "p > 1.5"):
        chosen = natural.query(query)
        assert len(task.predict(chosen)["score"]) == len(chosen) > 200


def test_it_is_small_and_refuses_another_production():
    assert bundled_models()[MODEL].stat().st_size < 2_000_000
    with pytest.raises(InputError, match="chi2_vertex"):
        Chain([ElectronPID(model=MODEL)]).run(MINIDST)


def test_a_loop_of_small_events_is_judged_too_and_recovers(natural):
    pid, shifted = ElectronPID(model=MODEL), natural.assign(dedx=natural.dedx * 1.12)
    with pytest.raises(InputError, match="dedx is about 1"):
        for start in range(0, 2500, 25):
            pid.predict(shifted[start : start + 25])
    with pytest.raises(InputError, match="p has the median"):
        pid.predict(natural[:50].assign(p=natural.p * 1000))
    looped = [pid.predict(natural[start : start + 250])["score"] for start in range(0, 2500, 250)]
    assert np.concatenate(looped) == pytest.approx(pid.predict(natural[:2500])["score"], abs=1e-5)


def test_the_simulations_cuts_apply_to_columns_that_are_no_features(cli, enriched, natural):
    cli("train", "eid", enriched, "--kind", "cuts-tpc", "-o", "tpc.onnx")
    pid = ElectronPID(model="tpc.onnx")
    assert (
        pid.predict(natural[["p", "dedx"]])["selected"].sum()
        == pid.predict(natural)["selected"].sum()
        > 0
    )
    natural.assign(n_hits=5).to_parquet("short.parquet")
    assert Chain([pid]).run("short.parquet").tasks["ElectronPID"].counters["tracks selected"] == 0


def test_one_event_again_and_again_is_no_sample(natural):
    pid, event = ElectronPID(model=MODEL), natural.query("abs(pdg) == 11 and e_over_p < 0.7")[:9]
    scores = [pid.predict(event)["score"] for _ in range(300)]
    assert np.array_equal(scores[0], scores[-1])

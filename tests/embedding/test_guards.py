"""Mistakes that would give plausible numbers, in the ways that a loop can make them."""

from pathlib import Path

import awkward as ak
import numpy as np
import onnx
import pandas as pd
import pytest

from cee_tasks import CentralityEstimator, Digitizer, HitBuilder
from mpd_tasks import ElectronPID
from recochain import Chain, InputError
from recochain.models.card import InputField
from recochain.models.model import Model, bundled_models
from support import DATA, UU, collect


@pytest.fixture(scope="module")
def hits():
    found = collect([Digitizer(), HitBuilder()], UU, events=(0, 700))["ETofHit"]
    return found.only(["time", "x", "y"])


@pytest.fixture(scope="module")
def tracks(made_once):
    command = ("simulate", "mpd", "--input", DATA / "bibi_urqmd.root", "--seed", 5, "--reuse", 3)
    found = collect([], made_once("bibi.root", *command), keep=["Track"])["Track"]
    return pd.DataFrame(found.columns)[:600]


def centrality():
    return CentralityEstimator(model="cee-uu-500")


@pytest.mark.parametrize(("name", "factor"), [("p", 1000), ("beta_tof", 30), ("p", "charge")])
def test_tracks_given_one_at_a_time_are_judged(tracks, name, factor):
    pid, factor = ElectronPID(model="mpd-bibi-9.2"), tracks.get(factor, factor)
    with pytest.raises(InputError, match=f"^{name} "):
        for track in tracks.assign(**{name: tracks[name] * factor}).to_dict("records"):
            pid.predict(track)


def test_single_tracks_that_fail_the_cuts_are_ordinary(tracks):
    pid, mixed = ElectronPID(model="mpd-bibi-9.2"), tracks.assign(n_hits=[0, 0, 50] * 200)
    scores = [pid.predict(track)["score"] for track in mixed[:250].to_dict("records")]
    assert scores == pytest.approx(pid.predict(mixed[:250])["score"], abs=1e-5)


@pytest.mark.parametrize("through_a_chain", [False, True])
def test_small_batches_add_up_to_a_sample(hits, through_a_chain):
    estimator, late = centrality(), hits.with_columns(hits.columns | {"time": hits["time"] + 0.5})
    chain = Chain([estimator])
    with pytest.raises(InputError, match="first hits arrive"):
        for batch in late.batches(20):
            chain.process({"ETofHit": batch}) if through_a_chain else estimator.predict(batch)


def test_a_chain_notices_another_unit_between_its_samples(hits, tracks):
    chain = Chain([centrality()])
    for event in hits.slice(0, 520).batches(1):
        chain.process({"ETofHit": event.columns})
    busy = hits.take(np.array([hits.counts.argmax()])).columns
    with pytest.raises(InputError, match="has the median"):
        chain.process({"ETofHit": busy | {"time": busy["time"] * 1000}})
    chain = Chain([ElectronPID(model="mpd-bibi-9.2")])
    chain.process({"Track": tracks[:100]})
    with pytest.raises(InputError, match="p has the median"):
        chain.process({"Track": tracks[100:200].assign(p=tracks.p * 1000)})


def test_several_events_in_a_table_are_never_taken_for_one(hits):
    table = ak.to_dataframe(hits.slice(0, 3).to_awkward())
    runs = pd.concat({7: table}, names=["run"])
    for several in (table.reset_index(), table.droplevel(1).rename_axis("event"), runs):
        with pytest.raises(InputError, match="several events"):
            centrality().predict(several)
    with pytest.raises(InputError, match="several events"):
        centrality().predict(table.rename_axis(["i", "j"]).reset_index(), names={"event": "i"})


def test_shapes_that_pair_the_wrong_rows_are_refused(hits):
    event = pd.DataFrame(hits.slice(0, 1).columns)
    for columns, cause in (
        ({name: event[[name]].to_numpy() for name in event}, "each hit would be an event"),
        (pd.concat([event] * 2, axis=1), "several columns have that name"),
        (dict(event) | {"x": event.x[::-1]}, "differ in their index"),
    ):
        with pytest.raises(InputError, match=cause):
            centrality().predict(columns)


def test_a_chain_takes_grids_spare_scalars_and_large_uids(tracks):
    pid, uids = ElectronPID(model="mpd-bibi-9.2"), [5, 2**64 - 3]
    grid = {name: tracks[name].to_numpy()[:20].reshape(2, 10) for name in tracks}
    found = Chain([pid]).process({"Track": grid | {"run": 5}, "Event": {"uid": uids}})
    assert found["Event"]["uid"].tolist() == uids
    assert np.array_equal(np.stack(found["Electron"]["score"]), pid.predict(grid)["score"])


@pytest.mark.parametrize("name", bundled_models())
def test_damage_inside_the_weights_is_noticed(name):
    content = bytearray(bundled_models()[name].read_bytes())
    weights = max(
        onnx.load_from_string(bytes(content)).graph.initializer, key=lambda t: t.ByteSize()
    )
    content[content.index(weights.raw_data) + 100] ^= 0x10
    Path("damaged.onnx").write_bytes(content)
    with pytest.raises(InputError, match="damaged or was edited"):
        Model("damaged.onnx")


def test_a_rare_count_is_no_mark_when_only_the_range_is_known():
    counts = np.r_[np.full(3, 5.0), np.full(900, 40.0)]
    InputField.between(10, 53).check("hits", counts)
    with pytest.raises(InputError, match="is -1 in 3 rows"):
        InputField.between(10, 53).check("hits", np.where(counts == 5, -1, counts))


def test_overlapping_calls_are_not_taken_for_a_distorted_detector(hits, tracks):
    estimator, pid = centrality(), ElectronPID(model="mpd-bibi-9.2")
    odd = tracks.assign(dedx=[900.0, *tracks.dedx[1:]])
    for size in range(1, 45):
        assert len(estimator.predict(hits.slice(0, size))["b"]) == size
        assert len(pid.predict(odd[:size])["score"]) == size

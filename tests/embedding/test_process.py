import pickle
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import pandas as pd
import pytest

from cee_tasks import CentralityEstimator, Digitizer, HitBuilder
from mpd_tasks import ElectronPID
from recochain import (
    Accumulator,
    Chain,
    Collection,
    ConfigurationError,
    EventTask,
    Filter,
    InputError,
    load_chain,
    reads,
    writes,
)
from recochain.io.memory import MemorySource
from support import UU, branches, collect


class Busy(Filter):
    rows: str = reads("Row", "v")

    def exec(self, chunk):
        return chunk[self.rows].counts > 1


class Draw(EventTask):
    drawn: str = writes("Drawn", per_event=True, u="float64", inits="int64")

    def init(self, run):
        self._inits = getattr(self, "_inits", 0) + 1

    def exec(self, event):
        return {self.drawn: {"u": event.random.random(), "inits": self._inits}}


class Total(Accumulator):
    rows: str = reads("Row", "v")

    def exec(self, chunk):
        return chunk[self.rows]["v"].sum()


@pytest.fixture(scope="module")
def points():
    return collect([], UU, keep=["ETofPoint"], events=(0, 300))


def reco_chain():
    return load_chain("cee-reco").configure({"model": "cee-uu-500"})


def test_with_a_files_uids_the_results_are_the_files(points, reco):
    chain = reco_chain()
    given = {name: rows.to_awkward() for name, rows in points.collections.items()}
    many = chain.process(given)
    assert many.keys() == reco.keys()
    for name in ("Event", "ETofDigi", "ETofHit"):
        assert ak.array_equal(many[name], reco[name], equal_nan=True)
    np.testing.assert_allclose(many["Centrality"].b, reco["Centrality"].b, atol=1e-4)
    assert isinstance(chain.process(points)["ETofHit"], Collection)

    rows = given["ETofPoint"][5]
    header = {"uid": int(given["Event"].uid[5])}
    for form in (
        rows,
        rows.to_numpy(),
        pd.DataFrame(rows.tolist()),
        pd.DataFrame(rows.tolist()).to_dict("list"),
    ):
        one = chain.process({"ETofPoint": form, "Event": header})
        assert one["ETofHit"]["time"].tolist() == reco["ETofHit"].time[5].tolist()
        assert one["Centrality"]["b"] == pytest.approx(reco["Centrality"].b[5], abs=1e-4)
    one = chain.process(ak.zip(given, depth_limit=1)[5])
    assert one["ETofHit"].tolist() == reco["ETofHit"][5].tolist()


def test_a_chain_starts_where_the_data_lets_it(reco):
    chain = reco_chain()
    assert list(chain.process({"ETofHit": reco["ETofHit"]})) == ["Event", "Centrality"]
    assert chain.finish().skipped == ("Digitizer", "HitBuilder")
    with pytest.raises(ConfigurationError, match="calibration=FILE"):
        chain.process({"ETofDigi": reco["ETofDigi"]})
    found = chain.configure({"HitBuilder.calibration": "simulated"}).process(
        {"ETofDigi": reco["ETofDigi"]}
    )
    assert ak.array_equal(found["ETofHit"], reco["ETofHit"])


def test_electrons(tracks):
    pid = ElectronPID(model="mpd-bibi-9.2")
    found = Chain([pid]).process({"Track": tracks})["Electron"]
    assert found.selected.tolist() == pid.predict(tracks)["selected"].tolist()


def test_random_numbers_belong_to_the_event_and_not_to_the_call():
    chain, rows = Chain([Draw()], seed=3), [[1.0, 2.0], [3.0], [], [3.0]]
    many = chain.process({"Row": {"v": rows}})["Drawn"]["u"].tolist()
    assert len(set(many)) == 4
    with ThreadPoolExecutor(3) as pool:
        events = [{"Row": {"v": np.array(v, np.float32)}} for v in rows[:3]]
        assert [one["Drawn"]["u"] for one in pool.map(chain.process, events)] == many[:3]
    assert pickle.loads(pickle.dumps(chain)).process(events[0])["Drawn"]["u"] == many[0]
    chain.seed = 4
    assert chain.process(events[0])["Drawn"]["u"] != many[0]
    chain.run(MemorySource({"Row": {"v": rows}}), "out.root", chunk=3)
    again = chain.process({"Row": {"v": rows}})["Drawn"]["u"]
    assert branches("out.root")["Drawn_u"].tolist() == again.tolist()


def test_filters_accumulators_and_the_life_cycle():
    chain = Chain([Busy(), Draw(), Total()])
    assert chain.process({"Row": {"v": [1]}}) is None
    inits = [
        chain.process({"Row": {"v": [1, 2]}, "Event": {"run": run}})["Drawn"]["inits"]
        for run in (0, 0, 7)
    ]
    assert inits == [1, 1, 2]
    found = chain.process({"Row": {"v": [[1], [2, 3]]}}, keep=["Row"])
    assert (found["Event"]["entry"].tolist(), found["Row"]["v"].tolist()) == ([1], [[2, 3]])
    assert len(chain.process({"Row": ak.Array([[{"v": 1}]])[:0]})["Drawn"]) == 0
    summary = chain.finish()
    assert (summary.cut_flow, summary.results) == ({"read": 6, "Busy": 4}, {"Total": 14})
    assert chain.finish().events_read == 0


def test_inputs_are_judged_like_a_files(points, reco):
    rows = points["ETofPoint"].to_awkward()
    wrong = ak.with_field(rows, rows.z * 10, "z")
    for data in (wrong, wrong[5]):
        with pytest.raises(InputError, match="from the wall"):
            Chain([Digitizer(), HitBuilder()]).process({"ETofPoint": data})
    late = ak.with_field(reco["ETofHit"], reco["ETofHit"].time + 2, "time")
    chain = Chain([CentralityEstimator(model="cee-uu-500")])
    with pytest.raises(InputError, match="t0"):
        for hits in late[:64]:
            chain.process({"ETofHit": hits})


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"v": [1, 2]}, "no collection"),
        (pd.DataFrame({"v": [1]}), "by name"),
        ({"Rows": {"v": [1]}}, "did you mean 'Rows'"),
        ({"Row": {"w": [1]}}, "column v is missing"),
        ({"Row": {"v": ["a"], "w": [1]}}, "column v must be numbers"),
        ({"Row": {"v": [1], "w": [1, 2]}}, "Row.w has"),
        ({"Row": {"v": [1, 2], "event": [0, 1]}}, "several events"),
        ({"Row": {"v": [[1], [2]]}, "Event": {"run": [1, 2, 3]}}, "Event.run has 3"),
        ({"Row": {"v": [1]}, "Event": {"uid": 1.5}}, "Event.uid must be one integer"),
    ],
)
def test_wrong_data_is_named(data, message):
    with pytest.raises(InputError, match=message):
        Chain([Total()]).process(data)

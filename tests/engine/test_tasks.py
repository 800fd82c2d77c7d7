import os
import pickle
from pathlib import Path

import awkward as ak
import hist
import numpy as np
import pytest
import uproot

import recochain
from cee_tasks import Digitizer, HitBuilder
from recochain import (
    Accumulator,
    Chain,
    Collection,
    ConfigurationError,
    EventTask,
    Filter,
    InputError,
    Task,
    TaskError,
    reads,
    writes,
)
from support import SPLIT, branches, collect, write_tree


class Busy(Filter):
    points: str = reads("ETofPoint", "time")
    fewest: int = 80

    def exec(self, chunk):
        return chunk[self.points].counts >= self.fewest


class Late(EventTask):
    points: str = reads("ETofPoint", "time")
    late: str = writes("Late", time="float32")
    total: str = writes("LateTotal", per_event=True, n="int16")

    def exec(self, event):
        time = event[self.points]["time"]
        event.count("late", (time > 29).sum())
        return {self.late: {"time": time[time > 29]}, self.total: {"n": (time > 29).sum()}}


class Spectrum(Accumulator):
    points: str = reads("ETofPoint", "time")

    def exec(self, chunk):
        histogram = hist.Hist.new.Reg(20, 10, 30).Double().fill(chunk[self.points]["time"])
        return {"time": histogram, "entries": chunk["Event"]["entry"].tolist()}


class Diary(Task):
    def note(self, line):
        with Path(f"diary-{os.getpid()}").open("a") as file:
            print(line, file=file)

    def init(self, run):
        self.note(f"init {run}")

    def exec(self, chunk):
        self.note(f"exec {chunk['Event']['run'].tolist()}")

    def finish(self):
        self.note("finish")


def returning(result):
    class Wrong(Task):
        points: str = reads("ETofPoint", "time")
        out: str = writes("Out", time="float32")

        def exec(self, chunk):
            return result(chunk[self.points])

    return Wrong()


@pytest.fixture(scope="module")
def times():
    return uproot.open(SPLIT)["cbmsim"]["ETofPoint.fTime"].array()


def test_event_task_writes_lists_and_values(times):
    summary = Chain([Late()]).run(SPLIT, "out.root", chunk=33)
    out = branches("out.root")
    assert out["Late_time"].tolist() == times[times > 29].tolist()
    assert out["LateTotal_n"].tolist() == ak.sum(times > 29, axis=1).tolist()
    assert summary.tasks["Late"].counters == {"late": ak.sum(times > 29)}


def test_filters_make_the_cut_flow_and_hide_events_from_later_tasks(times):
    chain = Chain([Busy(), Busy(name="Busier", fewest=95), Late()])
    summary = chain.run(SPLIT, "out.root", chunk=7)
    counts = ak.num(times).to_numpy()
    assert summary.cut_flow == {"read": 200, "Busy": sum(counts >= 80), "Busier": sum(counts >= 95)}
    assert summary.tasks["Late"].events_in == sum(counts >= 95)
    assert branches("out.root")["Event_entry"].tolist() == np.flatnonzero(counts >= 95).tolist()
    assert recochain.inspect("out.root")["provenance"]["cut_flow"] == summary.cut_flow


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_accumulator_merges_in_order_and_is_stored(times, workers, output):
    result = Chain([Spectrum()]).run(SPLIT, output, workers=workers, chunk=9).results["Spectrum"]
    expected = np.histogram(ak.flatten(times).to_numpy(), 20, (10, 30))[0]
    assert result["time"].values().tolist() == expected.tolist()
    assert result["entries"] == list(range(200))
    record = recochain.inspect(output)["provenance"]
    file = Path(output, record["results_file"]) if "results_file" in record else output
    assert uproot.open(file)["results/Spectrum/time"].values().tolist() == expected.tolist()
    assert record["results"]["Spectrum"]["entries"] == list(range(200))


def test_life_cycle_follows_the_run_number():
    Chain([Diary()]).run(write_tree("in.root", {"Event_run": [4, 4, 4, 9, 4]}), chunk=2)
    assert Path(f"diary-{os.getpid()}").read_text().splitlines() == [
        *("init 4", "exec [4, 4]", "exec [4]"),
        *("init 9", "exec [9]", "init 4", "exec [4]", "finish"),
    ]


def test_each_worker_inits_and_finishes_once():
    Chain([Diary()]).run(SPLIT, workers=2, chunk=1)
    diaries = [path.read_text().splitlines() for path in Path().glob("diary-*")]
    assert not Path(f"diary-{os.getpid()}").exists()
    assert sum(len(diary) - 2 for diary in diaries) == 200
    assert {(diary[0], diary[-1]) for diary in diaries} == {("init 1001", "finish")}


def test_a_task_can_appear_twice_and_chains_nest():
    second = Chain([Digitizer(digis="Again"), HitBuilder(digis="Again", hits="More_hits")])
    Chain([Digitizer(), HitBuilder()]).add_task(second).run(SPLIT, "out.root")
    again = collect([], "out.root", keep=["ETofHit", "More_hits"])
    assert len(again["More_hits"]) == pytest.approx(len(again["ETofHit"]), rel=0.03)
    assert again["More_hits"]["time"][0] != again["ETofHit"]["time"][0]


def test_a_task_may_return_an_awkward_array(times):
    task = returning(lambda points: {"Out": points.to_awkward()})
    assert collect([task], SPLIT)["Out"].to_awkward()["time"].tolist() == times.tolist()


def _overwrite(points):
    points["time"][0] = 0


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda p: {"Out": p.with_columns({"time": p["time"].astype(float)})}, "float32.*float64"),
        (lambda p: {"Out": {"time": p["time"]}}, "give offsets"),
        (lambda p: {"Out": p.slice(0, 3)}, "covers 3 events"),
        (lambda p: {"Out": Collection({"time": p["time"][1:]}, p.offsets)}, "offsets"),
        (lambda p: None, r"dict of \['Out'\]"),
        (lambda p: p["x"], "declared as input"),
        (_overwrite, "read-only"),
    ],
)
def test_a_broken_promise_stops_the_run_and_leaves_no_file(result, message):
    with pytest.raises(TaskError, match=message):
        Chain([returning(result)]).run(SPLIT, "out.root")
    assert not list(Path().iterdir())


def test_an_event_task_cannot_wrap_an_integer():
    class Wraps(EventTask):
        out: str = writes("Out", per_event=True, n="int8")

        def exec(self, event):
            return {self.out: {"n": 300}}

    with pytest.raises(TaskError, match="int8"):
        Chain([Wraps()]).run(SPLIT)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("output", ["out.root", "out/"])
def test_a_failure_has_an_address(workers, output):
    class Fails(EventTask):
        def exec(self, event):
            if event["Event"]["entry"] == 123:
                raise ZeroDivisionError("oops")

    address = r"Fails failed \(.*a_split.root, entries 100:150, at Event.entry 123\).*oops"
    with pytest.raises(TaskError, match=address) as caught:
        Chain([Fails()]).run(SPLIT, output, chunk=50, workers=workers)
    assert "oops" in str(caught.value.__cause__)
    assert not [*Path().glob("*out.root*"), *Path().glob("out/manifest.json")]


def test_a_dead_worker_is_reported():
    class Dies(Task):
        def exec(self, chunk):
            os._exit(1)

    with pytest.raises(TaskError, match="worker process died"):
        Chain([Dies()]).run(SPLIT, "out.root", workers=2)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Digitizer(efficency=0.9), "did you mean 'efficiency'"),
        (lambda: Digitizer(efficiency=95), "efficiency=95"),
        (lambda: Digitizer(time_resolution=float("nan")), "finite"),
        (lambda: Digitizer(cluster_sizes=(1, 1)), "sum to 1"),
        (lambda: Chain([Digitizer]), "add an instance"),
        (lambda: Chain([HitBuilder(), Digitizer()]).run(SPLIT), "put Digitizer before HitBuilder"),
        (lambda: Chain([Digitizer(), Digitizer(name="B")]).run(SPLIT), "from both"),
        (lambda: Chain([Busy(), Busy(fewest=3)]).run(SPLIT), "name="),
        (lambda: Chain([Digitizer()]).run(SPLIT, "o.root", keep=["ETofDigis"]), "'ETofDigi'"),
        (lambda: Chain([Digitizer()]).run(SPLIT, workers=0), "workers=0"),
        (lambda: Chain([Digitizer()]).run(SPLIT, events=(200, 300)), "there are 200"),
    ],
)
def test_wrong_configuration_is_named(make, message):
    with pytest.raises(ConfigurationError, match=message):
        make()


def test_a_missing_input_lists_what_the_file_has():
    with pytest.raises(InputError, match=r"HitBuilder needs ETofDigi.*MCTrack, ETofPoint"):
        Chain([HitBuilder()]).run(SPLIT)


def test_tasks_pickle_as_their_parameters():
    task = Digitizer(efficiency=0.5)
    Chain([task]).run(SPLIT)
    copy = pickle.loads(pickle.dumps(task))
    assert copy.given() == {"efficiency": 0.5}
    assert len(pickle.dumps(task)) < 1000
    assert len(collect([copy], SPLIT)["ETofDigi"]) == len(collect([task], SPLIT)["ETofDigi"])


def test_state_that_copies_would_lose_is_refused():
    with pytest.raises(ConfigurationError, match="cannot have an __init__"):

        class WithInit(Busy):
            def __init__(self, cut):
                self._cut = cut

    with pytest.raises(ConfigurationError, match="needs a type"):

        class Untyped(Busy):
            hits = reads("ETofHit")

    with pytest.raises(ConfigurationError, match="_total"):
        Busy().total = 0
    with pytest.raises(ConfigurationError, match="flaot32"):
        writes("Out", x="flaot32")


def accumulating(body):
    class Own(Accumulator):
        def init(self, run):
            self._counts, self._total = np.zeros(3), 0

        def exec(self, chunk):
            return body(self, chunk)

    return Chain([Own()])


def _running_total(task, chunk):
    task._total += len(chunk)
    return task._total


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda task, chunk: np.histogram(chunk["Event"]["b"]), "tuples"),
        (lambda task, chunk: {"counts": task._counts}, "counted again"),
        (_running_total, "counted again"),
    ],
)
def test_results_that_would_add_up_wrongly_are_refused(body, message):
    with pytest.raises(TaskError, match=message):
        accumulating(body).run(SPLIT, chunk=50)


def test_unusual_results_are_stored_whole():
    def body(task, chunk):
        four = hist.Hist(*[hist.axis.Regular(1, 0, 20)] * 4).fill(*[chunk["Event"]["b"]] * 4)
        return {"ints": hist.Hist.new.Reg(1, 0, 20).Int64().fill(chunk["Event"]["b"]), "four": four}

    accumulating(body).run(SPLIT, "out.root", chunk=50)
    assert uproot.open("out.root")["results/Own/ints"].values().tolist() == [200]
    stored = recochain.inspect("out.root")["provenance"]["results"]["Own"]
    assert stored["four"]["values"] == [[[[200]]]]


def test_a_nested_chain_brings_its_reuse_and_keep():
    Chain([Digitizer()]).run(SPLIT, "in.root", keep=["ETofPoint", "ETofDigi"])
    inner = Chain([Digitizer(), HitBuilder()], reuse=True, keep=["ETofDigi"])
    assert Chain([inner, Late()]).run("in.root", "out.root").skipped == ("Digitizer",)
    assert {"ETofDigi_time", "ETofHit_x", "Late_time"} < set(branches("out.root").fields)


def test_a_misspelt_input_is_not_taken_for_a_stage_that_is_done():
    Chain([Digitizer(), HitBuilder()]).run(SPLIT, "in.root")
    with pytest.raises(InputError, match="needs ETofDigis"):
        Chain([HitBuilder(digis="ETofDigis"), Diary()]).run("in.root")

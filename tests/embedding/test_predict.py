import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import pytest

from cee_tasks import CentralityEstimator, HitBuilder, load_calibration, load_wall
from mpd_tasks import ElectronPID
from recochain import Chain, ConfigurationError, InputError
from support import PAR

MODEL = "cee-uu-500"


@pytest.fixture
def estimator():
    return CentralityEstimator(model=MODEL)


def one_by_one(rows, fields=("time", "x", "y")):
    events = zip(*(rows[name].tolist() for name in fields), strict=True)
    return [dict(zip(fields, map(np.array, event), strict=True)) for event in events]


def assert_close(found, expected):
    np.testing.assert_allclose(found, np.asarray(expected), atol=1e-4)


def test_digis_give_what_the_chain_gives(estimator, reco):
    digis, expected = reco["ETofDigi"][["time", "channel"]], reco["Centrality"]
    found = estimator.predict(digis, calibration="simulated")
    for name in expected.fields:
        np.testing.assert_allclose(found[name], expected[name].to_numpy(), atol=1e-3)
    t0 = 100.0 * np.arange(len(digis))
    late = {"fChannel": digis.channel * 1.0, "fTime": digis.time + t0}
    names = {"channel": "fChannel", "time": "fTime", "x": "fX"}
    assert_close(estimator.predict(late, names, calibration="simulated", t0=t0)["b"], expected.b)
    one = estimator.predict(digis[3], calibration="simulated")["b"]
    assert one.shape == ()
    assert_close(one, expected.b[3])


def test_digis_take_a_calibration_file(reco):
    tasks = [HitBuilder(calibration=PAR), CentralityEstimator(model=MODEL, check_inputs=False)]
    expected = Chain(tasks).process({"ETofDigi": reco["ETofDigi"]})["Centrality"].b
    assert_close(tasks[1].predict(reco["ETofDigi"], calibration=PAR)["b"], expected)


def test_digis_need_their_own_calibration(estimator, reco):
    digis, delays = reco["ETofDigi"], load_calibration("simulated", load_wall()).delays
    delay = ak.unflatten(delays[ak.flatten(digis.channel)], ak.num(digis))
    real = ak.zip({"channel": digis.channel, "time": digis.time - delay})
    with pytest.raises(ConfigurationError, match="calibration=FILE"):
        estimator.predict(real)
    assert_close(estimator.predict(real, calibration="none")["b"], reco["Centrality"].b)
    for data, wrong in ((real, "simulated"), (digis, "none")):
        with pytest.raises(InputError, match="calibrat"):
            estimator.predict(data, calibration=wrong)
        with pytest.raises(InputError, match="calibrat"):
            for event in one_by_one(data[:8], ("channel", "time")):
                estimator.predict(event, calibration=wrong)
    with pytest.raises(InputError, match="delays of simulated"):
        Chain([HitBuilder(calibration="simulated")]).process({"ETofDigi": real})
    with pytest.raises(InputError, match="t0 must be"):
        estimator.predict(real, calibration="none", t0=[0, 1])
    with pytest.raises(ConfigurationError, match="digis only"):
        estimator.predict(reco["ETofHit"], t0=3)


@pytest.mark.parametrize(
    ("field", "factor"), [("time", 1e3), ("time", 1e-9), ("x", 10), ("y", 10), ("x", 0.01)]
)
def test_one_event_in_another_unit_is_refused_at_any_call(estimator, reco, field, factor):
    events = one_by_one(reco["ETofHit"][:20])
    assert_close([estimator.predict(event)["b"] for event in events], reco["Centrality"].b[:20])
    event = max(events, key=lambda event: len(event["x"]))
    wrong = event | {field: event[field] * factor}
    with pytest.raises(InputError, match=rf"\b{field}\b"):
        estimator.predict(wrong)
    estimator.replace(check_inputs=False).predict(wrong)


def test_a_loop_is_judged_as_a_whole_though_it_reuses_its_buffers(estimator, reco):
    buffers = {name: np.empty(500) for name in ("time", "x", "y")}

    def loop(shift):
        for event in one_by_one(reco["ETofHit"][:64]):
            hits = {name: buffers[name][: len(values)] for name, values in event.items()}
            for name, values in hits.items():
                values[:] = event[name] + (shift if name == "time" else 0)
            estimator.predict(hits)

    with pytest.raises(InputError, match="t0"):
        loop(2.0)
    estimator = estimator.replace()
    loop(0.0)


def test_one_event_may_come_again_and_again(estimator, reco):
    (event,) = one_by_one(reco["ETofHit"][3:4], ("strip", "time", "x", "y"))
    assert len({estimator.predict(event)["b"] for _ in range(600)}) == 1


def test_threads_share_an_estimator_from_its_first_call(estimator, reco, tracks):
    pid = ElectronPID(model="mpd-bibi-9.2")
    for task, rows, name, options in (
        (estimator, reco["ETofHit"], "b", {}),
        (estimator.replace(), reco["ETofDigi"], "b", {"calibration": "simulated"}),
        (pid, tracks, "score", {}),
    ):
        events = one_by_one(rows[:70], rows.fields)
        with ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(task.predict, event, **options) for event in events]
        found = np.hstack([call.result()[name] for call in calls])
        for twin in (pickle.loads(pickle.dumps(task)), copy.deepcopy(task)):
            assert_close(found, ak.ravel(twin.predict(rows[:70], **options)[name]))


def test_predicting_from_hits_loads_no_heavy_library():
    heavy = {"torch", "matplotlib", "numba", "uproot", "awkward", "scipy", "pandas", "onnx"}
    script = (
        "import sys, numpy as np, cee_tasks\n"
        f"estimator = cee_tasks.CentralityEstimator(model='{MODEL}')\n"
        "estimator.predict({'time': [13.0], 'x': np.ones(1), 'y': [2.0]})\n"
        "estimator.predict(dict.fromkeys(['time', 'x', 'y'], [[13.0], [14.0]]))\n"
        f"print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_digis_are_merged_as_in_training(reco):
    estimator = CentralityEstimator(model=MODEL)
    estimator.loaded.card.details["input_tags"]["merging"] = [0.3, 4.0]
    builder = HitBuilder(calibration="simulated", merge=True, merge_time=0.3, merge_distance=4.0)
    hits = Chain([builder]).process({"ETofDigi": reco["ETofDigi"]})["ETofHit"]
    found = estimator.predict(reco["ETofDigi"], calibration="simulated")["b"]
    np.testing.assert_array_equal(found, estimator.predict(hits)["b"])


def test_no_events_and_no_digis(estimator, reco):
    assert estimator.predict(reco["ETofHit"][:0])["b"].shape == (0,)
    assert estimator.predict(reco["ETofDigi"][:0], calibration="none")["b"].shape == (0,)
    assert np.isnan(estimator.predict({"channel": [], "time": []}, calibration="none")["b"])

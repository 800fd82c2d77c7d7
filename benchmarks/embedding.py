"""Times `predict` of both estimators, to the first answer and per call through each container,
and `Chain.process` for one event. Each figure is the least of several tries."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa

from cee_tasks import CentralityEstimator, Digitizer, HitBuilder
from mpd_tasks import ElectronPID, simulate_mpd
from recochain import Chain, Chunk

DATA = Path(__file__).resolve().parents[1] / "examples" / "data"
TRACKS = 200
SECONDS = 10
FIRST_ANSWER = """
import numpy as np
from {package} import {estimator}
{estimator}(model="{model}").predict(dict(np.load("{file}")))
"""
CONTAINERS = {
    "dict of float32": dict,
    "dict of float64": lambda columns: {name: v.astype(float) for name, v in columns.items()},
    "dict of lists": lambda columns: {name: v.tolist() for name, v in columns.items()},
    "structured array": lambda columns: np.asarray(pd.DataFrame(columns).to_records(index=False)),
    "pandas": pd.DataFrame,
    "pyarrow": pa.table,
    "awkward, flat": ak.Array,
    "awkward record": lambda columns: ak.Array({name: [v] for name, v in columns.items()})[0],
    "awkward, jagged": lambda columns: ak.zip({name: [v] for name, v in columns.items()}),
}


def read(tasks, file, *keep):
    return Chunk.concatenate(list(Chain(tasks).iterate(file, keep=keep)))


def first_answer(estimator, columns, folder):
    """Seconds from the start of Python to its end."""
    np.savez(folder / "columns.npz", **columns)
    script = FIRST_ANSWER.format(
        package=type(estimator).__module__.partition(".")[0],
        estimator=type(estimator).__name__,
        model=estimator.model,
        file=folder / "columns.npz",
    )
    return min(
        seconds(partial(subprocess.run, [sys.executable, "-c", script], check=True))
        for _ in range(3)
    )


def seconds(call, times=1):
    started = time.perf_counter()
    for _ in range(times):
        call()
    return (time.perf_counter() - started) / times


def microseconds(calls):
    """The calls take turns, so that a busy spell of the machine does not favour any."""
    least, end = dict.fromkeys(calls, np.inf), time.perf_counter() + SECONDS
    while time.perf_counter() < end:
        for name, call in calls.items():
            call()
            least[name] = min(least[name], 1e6 * seconds(call, 5))
    return least


def main(folder):
    simulate_mpd(folder / "tracks.root", inputs=DATA / "bibi_urqmd.root", seed=1, progress=False)
    centrality, pid = CentralityEstimator(model="cee-uu-500"), ElectronPID(model="mpd-bibi-9.2")
    rows = read([], folder / "tracks.root", "Track")["Track"]
    tracks = {name: rows[name][:TRACKS].astype(np.float32) for name in pid.loaded.inputs}
    stages = [Digitizer(), HitBuilder()]
    events = read(stages, DATA / "uu_urqmd.root", "ETofPoint", "ETofDigi", "ETofHit")
    counts = events["ETofHit"].counts
    event = events.take(np.array([abs(counts - counts.mean()).argmin()]))
    hits = event["ETofHit"].only(["time", "x", "y"]).columns
    digis = event["ETofDigi"].only(["channel", "time"]).columns

    print(f"Centrality of {len(hits['x'])} hits, and electrons among {TRACKS} tracks\n")
    print(f"{'':<32}{'centrality':>12}{'electrons':>12}")
    cases = (centrality, hits, "ETofHit"), (pid, tracks, "Track")
    starts = [first_answer(estimator, columns, folder) for estimator, columns, _ in cases]
    print(f"{'first answer, s':<32}{starts[0]:>12.2f}{starts[1]:>12.2f}")

    whole = {"event": np.zeros(len(hits["x"]), int), "n_hits": np.array([len(hits["x"])])}
    calls = {}
    for side, (estimator, columns, name) in enumerate(cases):
        inputs = columns | whole if estimator is centrality else columns
        calls["the model alone", side] = partial(estimator.loaded.run, inputs)
        for label, make in CONTAINERS.items():
            calls[label, side] = partial(estimator.predict, make(columns))
        calls["Chain.process", side] = partial(Chain([estimator]).process, {name: columns})
    calls["from digis", 0] = partial(centrality.predict, digis, calibration="simulated")
    points = {"ETofPoint": event["ETofPoint"].columns}
    calls["Chain.process from points", 0] = partial(Chain([*stages, centrality]).process, points)
    found = microseconds(calls)
    for label in dict.fromkeys(label for label, _ in calls):
        cells = [f"{found[label, side]:>12.0f}" for side in (0, 1) if (label, side) in found]
        print(f"{label + ', us':<32}{''.join(cells)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

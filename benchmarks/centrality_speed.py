"""Times centrality models in onnxruntime, and the sparse GAT beside the paper's dense one.

    python benchmarks/centrality_speed.py EVENTS [MODEL...]

EVENTS are simulated events, such as the folder `grid` of examples/cee_table1.py.
"""

import sys
import tempfile
import time
from pathlib import Path

import torch

from cee_tasks import CentralityEstimator, Digitizer, HitBuilder, load_wall, train_centrality
from cee_tasks.reco.inference import graph_inputs
from cee_tasks.training.kinds import KINDS
from recochain import Chain, Chunk
from recochain.models.model import Graph
from recochain.training.export import checked_graph

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dense_networks import DenseGat, strip_array

EVENTS = 10_000


def microseconds(call, events):
    """For each event, as the best of three."""
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    return 1e6 * min(seconds) / events


def dense_gat(hits):
    """The weights do not change the time, so they are untrained."""
    kind = KINDS["gat-hit"]
    network = kind.network(load_wall(), (0.0, 12.0))
    inputs = {name: torch.tensor(v) for name, v in graph_inputs(hits, kind.inputs).items()}
    arrays = strip_array(network, inputs).numpy()
    exported = checked_graph(DenseGat(network), {"array": arrays[:2]}, {"array": "events"}, ["b"])
    graph = Graph(exported.SerializeToString())
    return microseconds(lambda: [graph.run({"array": one[None]}) for one in arrays], len(arrays))


def time_model(model, hits):
    """Through `predict`: many events in a call, and one."""
    estimator = CentralityEstimator(model=model, check_inputs=False)
    few = [event.columns for event in hits.slice(0, 10).batches(1)]
    slow = microseconds(lambda: [estimator.predict(event) for event in few], len(few)) > 2000
    hits = hits.slice(0, 50) if slow else hits
    many = hits.to_awkward()
    singles = [event.columns for event in hits.batches(1)][:1000]
    return (
        microseconds(lambda: estimator.predict(many), hits.n_events),
        microseconds(lambda: [estimator.predict(event) for event in singles], len(singles)),
    )


def main(events, *models):
    chunks = Chain([Digitizer(), HitBuilder()]).iterate(events, events=(0, EVENTS))
    hits = Chunk.concatenate(list(chunks))["ETofHit"]
    print(f"{hits.n_events:,} events with {len(hits) / hits.n_events:.1f} hits on average")
    with tempfile.TemporaryDirectory() as folder:
        gat = Path(folder) / "gat-hit.onnx"
        train_centrality(events, gat, kind="gat-hit", epochs=1, events=(0, 2000))
        times = {Path(m).stem: time_model(m, hits) for m in (gat, "cee-uu-500", *models)}
    dense, sparse = dense_gat(hits.slice(0, 20)), times["gat-hit"][0]
    print(f"dense gat-hit: {dense:,.0f} us an event; the sparse one is {dense / sparse:.0f}x")
    for name, (many, one) in times.items():
        print(f"{name}: {many:,.1f} us an event ({sparse / many:.1f}x gat-hit), {one:,.0f} alone")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Each kind of model, beside onnxruntime alone and TMVA's Reader."""

from functools import partial
from typing import get_args

import numpy as np
from eid_tmva_fits import RAW

from cee_tasks import CentralityEstimator
from cee_tasks.reco.inference import graph_inputs
from cee_tasks.training.kinds import KINDS
from mpd_tasks import ElectronPID
from mpd_tasks.training.options import Kind
from speed.inputs import SMALL, TMVA_METHODS, TMVA_REPEATS
from speed.steering import events_in, in_memory, script_of, steered
from speed.timing import Peer

TITLE = "Models"
NOTE = (
    "`CentralityEstimator` on events of hits or images, and `ElectronPID` on tracks; the input "
    "counts those events or tracks. Embedded is `predict`. onnxruntime gets its inputs ready "
    "made, in the same batches, and TMVA's Reader runs in a compiled loop."
)
# The events of each size, where the whole file would take too long.
SLOW_KINDS = {
    "cnn-ps-fw": (50, 1500),
    "cnn-ps-tot": (50, 1500),
    "cnn-hit": (50, 1500),
    "gat-hit": (50, 1000),
    "gat-hit-near": (5, 80),
    "gat-hit-far": (5, 40),
}


def runtime_alone(model, batches, outputs):
    return Peer("onnxruntime", "embedded", lambda: [model.run(b, outputs) for b in batches])


def centrality(inputs, kind, size):
    acceptance, events = KINDS[kind].acceptance, SLOW_KINDS.get(kind, (None, None))[size]
    source = inputs.images(acceptance, size) if acceptance else inputs.hits(size)
    text = script_of(CentralityEstimator, model=str(inputs.centrality_model(kind)))
    chain, case = steered(inputs, text, source, events)
    estimator = chain.tasks[0].replace()
    model, name = estimator.loaded, estimator.collection
    rows = in_memory(source, name, size, events)[name]
    if acceptance:
        given = {"image": rows["image"][0] if size == SMALL else rows["image"]}
    else:
        given = dict(rows.columns) if size == SMALL else rows.to_awkward()
    parts = rows.batches(model.card.details["events_per_call"])
    batches = [graph_inputs(part, model.inputs) for part in parts]
    case.amount, case.embedded = events or events_in(source), partial(estimator.predict, given)
    case.peers = [runtime_alone(model, batches, ["b", "b_low", "b_high", "percentile"])]
    return case


def electrons(inputs, path, size, **working_point):
    source = inputs.tracks(size)
    text = script_of(ElectronPID, model=str(path), **working_point)
    chain, case = steered(inputs, text, source)
    pid = chain.tasks[0].replace()
    # The one event comes from the large file, as TMVA's does.
    rows = in_memory(inputs.tracks(1), "Track", size)["Track"]
    columns = {name: rows.column(name, np.float32) for name in pid.loaded.inputs}
    step = pid.loaded.rows_per_call
    batches = [
        {name: values[start : start + step] for name, values in columns.items()}
        for start in range(0, len(rows), step)
    ]
    case.amount, case.embedded = len(inputs.track_rows(size)), partial(pid.predict, columns)
    case.peers = [runtime_alone(pid.loaded, batches, ["score"])]
    return case


def trained(inputs, kind, size):
    # A briefly trained model need not reach the default purity.
    point = {} if kind.startswith("cuts") else {"efficiency": 0.8}
    return electrons(inputs, inputs.eid_model(kind), size, **point)


def imported(inputs, method, size):
    case = electrons(inputs, inputs.tmva_model(method), size, threshold=0.5)
    scores, repeats = inputs.scratch / "scores.f64", TMVA_REPEATS if size == SMALL else 1
    files = inputs.tmva_tracks(), ",".join(RAW), inputs.tmva_weights(method), scores

    def reader():
        return inputs.tmva.run(inputs.scratch / "tmva.log", "read", *files, f"size_{size}", 1)

    def require_same_scores():
        ours = case.embedded()["score"]
        np.testing.assert_allclose(ours, np.fromfile(scores)[: len(ours)], atol=1e-4)

    case.peers.append(Peer("Reader", "embedded", seconds=lambda: reader() / repeats))
    case.check = require_same_scores
    return case


def rows(inputs):
    return {
        **{f"`{kind}`": partial(centrality, inputs, kind) for kind in KINDS},
        **{f"`{kind}`": partial(trained, inputs, kind) for kind in get_args(Kind)},
        **{f"TMVA {method}": partial(imported, inputs, method) for method in TMVA_METHODS},
    }

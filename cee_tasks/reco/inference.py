"""Feeds hits or images to a centrality model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.models.card import Card
from recochain.models.model import Graph

HIT_FIELDS = ("time", "x", "y")
HIT_INPUTS = (*HIT_FIELDS, "event", "n_hits")
_OUTPUTS = ("b", "b_low", "b_high", "percentile")
_TYPES = {"strip": np.int64}


def graph_inputs(rows: Collection, names: Iterable[str]) -> dict[str, np.ndarray]:
    """What a model takes: values and an event index for each hit, and the counts; or images."""
    inputs, is_one = {}, len(rows.offsets) == 2
    for name in names:
        if name == "event":
            inputs[name] = np.zeros(len(rows), np.int64) if is_one else rows.event_index
        elif name == "n_hits":
            inputs[name] = rows.offsets[1:] if is_one else rows.counts
        else:
            inputs[name] = np.ascontiguousarray(rows[name], _TYPES.get(name, np.float32))
    return inputs


def estimate_one(graph: Graph, card: Card, event: Collection) -> dict[str, Any]:
    """`estimates` as single values, without the cost of dividing and joining."""
    if len(event) > card.details["most_hits"]:
        found = estimates(graph, card, event)
    else:
        found = graph.run(graph_inputs(event, graph.inputs), _OUTPUTS)
    return {name: values[0] for name, values in found.items()}


def estimates(graph: Graph, card: Card, rows: Collection) -> dict[str, np.ndarray]:
    """In calls that are small enough for the processor's cache."""
    too_many = rows.counts > card.details["most_hits"]
    if too_many.any():  # they get NaN anyway, and a GAT's memory grows with their square
        rows = rows.where(~too_many[rows.event_index])
    calls = [
        graph.run(graph_inputs(part, graph.inputs), _OUTPUTS)
        for part in rows.batches(card.details["events_per_call"])
    ]
    nothing = np.empty(0, np.float32)
    return {name: np.concatenate([nothing, *(call[name] for call in calls)]) for name in _OUTPUTS}

"""Feeds hits or images to a centrality model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cee_tasks.reco.wall import is_strip
from recochain.collection import Collection
from recochain.models.card import Card
from recochain.models.model import Graph
from recochain.values import all_within, is_within

HIT_FIELDS = ("time", "x", "y")
HIT_INPUTS = (*HIT_FIELDS, "event", "n_hits")
_OUTPUTS = ("b", "b_low", "b_high", "percentile")
_TYPES = {"strip": np.int64}
# In ns, cm or counts. A network clamps what is larger, and would answer as if it were noise.
LARGEST_VALUE = 1e7


def sound_hits(hits: Collection) -> np.ndarray:
    """For each hit, whether its time and place are finite and not absurd."""
    sound = np.ones(len(hits), bool)
    for name in hits.columns.keys() & HIT_FIELDS:
        if not all_within(hits[name], -LARGEST_VALUE, LARGEST_VALUE):
            sound &= is_within(hits[name], -LARGEST_VALUE, LARGEST_VALUE)
    return sound


def sound_events(hits: Collection) -> np.ndarray:
    """For each event, whether all its hits are sound."""
    return np.bincount(hits.event_index[~sound_hits(hits)], minlength=hits.n_events) == 0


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
    if len(event) > card.details["most_hits"] or not _is_plainly_sound(event):
        found = estimates(graph, card, event)
    else:
        found = graph.run(graph_inputs(event, graph.inputs), _OUTPUTS)
    return {name: values[0] for name, values in found.items()}


def estimates(graph: Graph, card: Card, rows: Collection) -> dict[str, np.ndarray]:
    """In calls that are small enough for the processor's cache."""
    rows = _usable_images(rows) if "image" in graph.inputs else _usable_hits(rows, graph, card)
    calls = [
        graph.run(graph_inputs(part, graph.inputs), _OUTPUTS)
        for part in rows.batches(card.details["events_per_call"])
    ]
    nothing = np.empty(0, np.float32)
    return {name: np.concatenate([nothing, *(call[name] for call in calls)]) for name in _OUTPUTS}


def _is_plainly_sound(event: Collection) -> bool:
    """A sum of squares is the quickest look at a few values. False only asks for a closer one."""
    for name, values in event.columns.items():
        is_float = values.dtype.kind == "f"
        if name in HIT_FIELDS:
            is_sound = is_float and float(np.vdot(values, values)) < LARGEST_VALUE**2
        else:
            is_sound = name == "strip" and not is_float
        if not is_sound:
            return False
    return True


def _usable_hits(hits: Collection, graph: Graph, card: Card) -> Collection:
    """Empties the events that are to get NaN. A GAT's memory grows with the square of the hits."""
    unusable, sound = hits.counts > card.details["most_hits"], sound_hits(hits)
    if "strip" in graph.inputs:  # the graph knows the wall, but not what a cast has hidden
        sound &= is_strip(hits["strip"], np.iinfo(np.int32).max)
    if not sound.all():
        unusable[hits.event_index[~sound]] = True
    return hits.where(~unusable[hits.event_index]) if unusable.any() else hits


def _usable_images(images: Collection) -> Collection:
    """Empties those that cannot be counts, so that they get NaN."""
    image = images["image"]
    if all_within(image, 0, LARGEST_VALUE):
        return images
    sound = is_within(image, 0, LARGEST_VALUE).all((1, 2), keepdims=True)
    return Collection({"image": np.where(sound, image, 0)})

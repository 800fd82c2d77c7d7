"""The graph of a GAT's attention between strips: the CEE paper's figure 11."""

import networkx
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm

from cee_tasks.reco.inference import graph_inputs
from recochain.collection import Collection
from recochain.models.evaluation import Candidate
from recochain.models.model import Model
from recochain.report import Report, new_figure
from recochain.strips.wall import Wall

# The masked GATs are tens of times slower.
_MOST_EVENTS, _MOST_EVENTS_IF_MASKED = 5000, 300
_EDGES_DRAWN = 4000


def mean_attention(model: Model, hits: Collection, n_strips: int) -> np.ndarray:
    """From each strip to each other, averaged over events. Silent strips count as zero."""
    total = np.zeros((n_strips, n_strips))
    for event in hits.batches(1):
        if 0 < len(event) <= model.card.details["most_hits"]:
            found = model.run(graph_inputs(event, model.inputs), ["attention"])
            total[np.ix_(event["strip"], event["strip"])] += found["attention"][0]
    return total / hits.n_events


def add_figure(report: Report, candidate: Candidate, hits: Collection, wall: Wall) -> None:
    most = _MOST_EVENTS if candidate.model.card.kind == "gat-hit" else _MOST_EVENTS_IF_MASKED
    hits = hits.take(np.arange(0, hits.n_events, -(-hits.n_events // most)))
    attention = mean_attention(candidate.model, hits, wall.n_strips)
    np.fill_diagonal(attention, 0)
    if not attention.any():
        return
    counts = np.bincount(hits["strip"], minlength=wall.n_strips)
    linked = np.flatnonzero(attention.any(0) | attention.any(1))
    weights = (attention + attention.T)[np.ix_(linked, linked)]
    graph = networkx.from_numpy_array(weights / weights[weights > 0].mean())
    places = np.array(list(networkx.spring_layout(graph, seed=0).values()))

    figure, (cloud, on_wall) = new_figure(2)
    ends = np.unravel_index(np.argsort(np.triu(weights), None)[-_EDGES_DRAWN:], weights.shape)
    lines, widths = places[np.stack(ends, 1)], weights[ends] / weights.max()
    cloud.add_collection(LineCollection(list(lines), color="black", alpha=0.3, linewidths=widths))
    nodes = cloud.scatter(*places.T, 8, counts[linked], norm=LogNorm(), zorder=2)
    figure.colorbar(nodes, label="hits on the strip")
    cloud.set_axis_off()
    received = attention.sum(0)[linked] * hits.n_events / counts[linked]
    x, y = wall.swap(wall.strips.along[linked], wall.strips.across[linked])
    marker = "_" if wall.strip.direction == "x" else "|"
    strips = on_wall.scatter(x, y, 700, received, marker=marker, linewidths=2)
    figure.colorbar(strips, label="attention to a hit, summed over the others")
    on_wall.set(xlabel="x (cm)", ylabel="y (cm)", xmargin=0.1)
    report.heading(f"Attention of {candidate.name}")
    report.figure(
        figure,
        f"The first layer's attention between fired strips, averaged over its heads and over "
        f"{hits.n_events:,} events: as a force-directed graph (figure 11), and on the wall.",
    )

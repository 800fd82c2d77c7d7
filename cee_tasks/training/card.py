"""The card of a centrality model. Its figures come from the exported graph."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from cee_tasks.evaluation.metrics import CLASS_EDGES, Outcome, classes, summary
from cee_tasks.evaluation.prior import Prior, prior_weights
from cee_tasks.evaluation.variations import varied
from cee_tasks.reco.centrality import CentralityEstimator
from cee_tasks.reco.hit_statistics import describe_hits
from cee_tasks.reco.inference import HIT_FIELDS, estimates
from cee_tasks.training.fitting import Events
from cee_tasks.training.kinds import DEFAULT
from cee_tasks.training.networks.estimate import Estimate
from recochain.collection import Collection
from recochain.models.card import Card, InputField
from recochain.models.model import Graph
from recochain.strips.wall import Wall

_UNITS = {"time": "ns", "x": "cm", "y": "cm"}
_NOT_MEASURED = "not measured, though it is this method's main error; see --other-generator"


def describe_model(
    estimate: Estimate,
    kind: str,
    events: Events,
    train: np.ndarray,
    wall: Wall,
    tags: Mapping[str, Any],
    training: dict[str, Any],
) -> Card:
    """All but the metrics."""
    details = {
        "acceptance": events.kind.acceptance,
        "events_per_call": estimate.network.events_per_call,
        "most_hits": estimate.most_hits,
        "cross_section": estimate.percentiles and asdict(estimate.percentiles),
        "input_tags": dict(tags),
    }
    inputs = {}
    if not events.kind.acceptance:
        typical = events.some_of(train)
        hits = events.rows.take(typical)
        inputs = {name: InputField.of(hits[name], _UNITS[name]) for name in HIT_FIELDS}
        details |= {
            "input_tags": {**tags, "geometry": wall.hash},
            "hit_statistics": describe_hits(hits, events.b[typical], wall),
            "wall": wall.model_dump(exclude_none=True),
        }
    return Card(
        task=CentralityEstimator.model_task,
        kind=kind,
        inputs=inputs,
        outputs=estimate.outputs,
        training=training,
        metrics={},
        details=details,
    )


def measure(
    graph: Graph,
    card: Card,
    estimate: Estimate,
    events: Events,
    test: np.ndarray,
    others: Mapping[str, tuple[Collection, np.ndarray]],
    wall: Wall,
) -> dict[str, Any]:
    """`others` holds the input and the true b of events from other generators."""

    def outcome(rows: Collection, b: np.ndarray, weights: np.ndarray) -> Outcome:
        return Outcome.of(b, weights, estimates(graph, card, rows))

    prior: Prior = card.training["prior"]
    rows, b, weights = events.rows.take(test), events.b[test], events.weights[test]
    found = estimates(graph, card, rows)
    reactions = Outcome.of(b, weights * events.reacted[test], found)
    metrics: dict[str, Any] = {
        "test": summary(Outcome.of(b, weights, found)),
        "test_reactions": summary(reactions),
        "test_bdb": summary(Outcome.of(b, prior_weights(events.b, "bdb")[test], found)),
        "test_flat": summary(Outcome.of(b, prior_weights(events.b, "flat")[test], found)),
        "model_dependence": {
            name: {"b_range": [float(true.min()), float(true.max())]}
            | summary(outcome(other, true, prior_weights(true, prior)))
            for name, (other, true) in others.items()
        }
        or _NOT_MEASURED,
    }
    if card.kind == DEFAULT:  # the others are too slow to be tested so often
        metrics["detector_variations"] = {
            name: summary(outcome(hits, b, weights)) for name, hits in varied(rows, wall)
        }
    if estimate.percentiles:
        metrics["classes"] = classes(reactions, estimate.percentiles.b_at(CLASS_EDGES))
    return metrics

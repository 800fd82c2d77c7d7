"""Trains, tests and exports a centrality model."""

import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np
from pydantic import field_validator

from cee_tasks.evaluation.cross_section import percentiles_for
from cee_tasks.evaluation.prior import Prior, prior_weights
from cee_tasks.evaluation.sample import SHARES, collection_for, truth_chain, wall_of
from cee_tasks.reco.inference import sound_events
from cee_tasks.reco.wall import load_wall
from cee_tasks.training.card import describe_model, measure
from cee_tasks.training.fitting import Events, fit_network
from cee_tasks.training.kinds import DEFAULT, KINDS
from cee_tasks.training.networks.estimate import Estimate, stretch_for
from recochain.collection import Collection
from recochain.engine.provenance import versions
from recochain.errors import InputError, choices
from recochain.header import reacted, require_distinct
from recochain.io.atomic import check_output
from recochain.io.root_source import as_source
from recochain.models.beams import describe_beams
from recochain.models.card import Card
from recochain.models.model import Graph
from recochain.models.sample import Sample, TrainingOptions, read_sample, split_events
from recochain.models.saving import model_path, save
from recochain.parameters import parameter
from recochain.schema import EVENT
from recochain.training.checkpoint import Checkpoint
from recochain.training.export import checked_graph
from recochain.training.loop import seeded

_FEWEST_EVENTS = 50
_LENGTHS = {"n_hits": "events", "image": "events"}


class CentralityOptions(TrainingOptions):
    kind: str = parameter(DEFAULT, "the network")
    prior: Prior = parameter("bdb", "the distribution of b that is assumed")
    cross_section: float | None = parameter(None, "of the reaction, in barn", gt=0, lt=20)

    @field_validator("kind")
    @classmethod
    def _is_known(cls, kind: str) -> str:
        if kind.lower() not in KINDS:
            raise ValueError(choices(kind, KINDS))
        return kind.lower()


def train_centrality(
    inputs: Any,
    output: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    other_generators: Mapping[str, Any] | None = None,
    **options: Any,
) -> Card:
    """Train on simulated events, write the model, and return its card.

    `settings` configure the tasks that make the network's input, as in `Chain.configure`.
    `other_generators` names further inputs, which are only tested on, to put the model dependence
    on the card. The options are `kind`, `prior`, `cross_section`, `epochs`, `minutes`, `seed`,
    `workers`, `events`, `progress`, `overwrite` and `resume`.
    """
    chosen, path = CentralityOptions(**options), model_path(output)
    kind, checkpoint = KINDS[chosen.kind], Checkpoint(path, chosen)
    chain = truth_chain([kind.acceptance], settings or {}, chosen.seed)
    name = collection_for(kind.acceptance)

    def read(files: Any, how: CentralityOptions) -> Sample:
        with closing(as_source(files)) as source:
            check_output(path, chosen.overwrite, [*source.paths(), *chain.files()])
            return read_sample(chain, source, how)

    others, other_uids = {}, {}
    for label, files in (other_generators or {}).items():
        other = read(files, chosen.replace(events=None)).events
        _usable(other[name], f"events of {label}")
        others[label], other_uids[label] = (other[name], other[EVENT]["b"]), other[EVENT]["uid"]
    sample = read(inputs, chosen)
    checkpoint.bind(sample.arrays())
    header, wall = sample.events[EVENT], wall_of(chain) or load_wall()
    for label, uids in other_uids.items():
        require_distinct(np.r_[header["uid"], uids], f"{label} is no other generator")
    b, b_range = header["b"], _range_of(header["b"])
    percentiles = percentiles_for(b, header.columns.get("collisions"), chosen.cross_section)
    events = Events(sample.events[name], b, prior_weights(b, chosen.prior), reacted(header), kind)
    usable = _usable(events.rows)
    masks = split_events(header["uid"][usable], chosen.seed, SHARES)
    sets = {label: usable[mask] for label, mask in masks.items()}
    train, validation, test = sets.values()
    with seeded(chosen.seed, chosen.workers):
        network = kind.network(wall, b_range)
        fitted = fit_network(network, events, sets, wall, chosen, checkpoint)
        found = events.predictions(network, validation)
        stretch = stretch_for(found, b[validation], events.weights[validation])
        # Beyond this it is pile-up or noise, and the network would only extrapolate.
        limits = 2 * int(events.rows.counts[train].max()), wall.n_strips
        estimate = Estimate(network.cpu(), kind.inputs, stretch, percentiles, *limits)
        held_out = events.arrays(events.rows.take(test[: max(network.events_per_call, 3)]))
        lengths = {label: _LENGTHS.get(label, "hits") for label in kind.inputs}
        exported = checked_graph(estimate, held_out, lengths, list(estimate.outputs))
    training = {
        "events": {label: len(indices) for label, indices in sets.items()},
        "b_range": b_range,
        "prior": chosen.prior,
        "beams": describe_beams(header),
        **fitted,
        **sample.provenance,
        "versions": versions("torch"),
    }
    tags = sample.schemas[name].tags
    card = describe_model(estimate, chosen.kind, events, train, wall, tags, training)
    graph = Graph(exported.SerializeToString(), chosen.workers)
    card.metrics = measure(graph, card, estimate, events, test, others, wall)
    save(exported, card, header["uid"][np.r_[train, validation]], path, chosen.overwrite)
    checkpoint.remove()
    return card


def _range_of(b: np.ndarray) -> tuple[float, float]:
    if np.ptp(b) < 0.01:
        raise InputError(f"b is {b[0]:.3g} fm in every event; train on events with a range of b")
    return float(b.min()), float(b.max())


def _usable(rows: Collection, what: str = "events") -> np.ndarray:
    """The events for which the model will give an answer."""

    def is_usable(part: Collection) -> np.ndarray:
        if "image" in part:
            return part["image"].sum((1, 2)) > 0
        return (part.counts > 0) & sound_events(part)

    usable = np.flatnonzero(np.concatenate([is_usable(part) for part in rows.batches(10_000)]))
    if len(usable) < _FEWEST_EVENTS:
        raise InputError(
            f"only {len(usable)} {what} have hits or accepted particles; training needs at least "
            f"{_FEWEST_EVENTS}; give more"
        )
    return usable

"""Trains, tests and exports a centrality model."""

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np
import torch

from cee_tasks.reco.centrality import HIT_FIELDS, CentralityEstimator, graph_inputs
from cee_tasks.reco.digitizer import Digitizer
from cee_tasks.reco.hit_builder import HitBuilder
from cee_tasks.reco.hit_statistics import describe_hits, is_finite
from cee_tasks.reco.wall import WallTask
from cee_tasks.training.prior import prior_weights, weighted_quantile
from cee_tasks.training.set_network import QUANTILES, SetNetwork
from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.io.atomic import check_output
from recochain.io.root_source import as_source
from recochain.models.card import Card, InputField
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.strips.wall import Wall
from recochain.task import reads
from recochain.training.data import TrainingOptions, read_sample, split_events
from recochain.training.export import export, model_path
from recochain.training.loop import Schedule, fit, seeded

_HITS = "ETofHit"
_FEWEST_EVENTS = 50
_UNITS = {"time": "ns", "x": "cm", "y": "cm"}
_OUTPUTS = {"b": "fm", "b_low": "fm", "b_high": "fm", "percentile": "%"}


class CentralityOptions(TrainingOptions):
    kind: Literal["set"] = parameter("set", "the network")
    prior: Literal["bdb", "flat"] = parameter("bdb", "the distribution of b that is assumed")
    cross_section: float | None = parameter(None, "of the reaction, in barn", gt=0, lt=20)


class TrainingInput(WallTask):
    """Learns which wall the hits are on, and refuses a file without a true b at once."""

    hits: str = reads(_HITS, "strip", *HIT_FIELDS)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._wall = self.wall_of(self.hits, inputs[self.hits])
        return {}

    @property
    def wall(self) -> Wall:
        return self._wall

    def exec(self, chunk: Chunk) -> None:
        b = chunk[EVENT]["b"]
        if not np.isfinite(b).all() or (b < 0).any():
            raise InputError(
                "the true b is not set; train on simulated events, and name the leaf with "
                "--map Event.b=LEAF if it is not FairRoot's"
            )


@dataclass(frozen=True)
class _Events:
    hits: Collection
    b: np.ndarray
    weights: np.ndarray

    def take(self, events: np.ndarray) -> "_Events":
        return _Events(self.hits.take(events), self.b[events], self.weights[events])

    def tensors(self) -> list[torch.Tensor]:
        return [torch.tensor(values) for values in graph_inputs(self.hits).values()]

    def batches(self) -> list["_Events"]:
        events = np.arange(len(self.b))
        return [self.take(part) for part in np.array_split(events, len(events) // 2048 + 1)]


def train_centrality(
    inputs: Any,
    output: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Card:
    """Train on points, digis or hits with a true b, write the model, and return its card.

    `settings` configure the Digitizer and the HitBuilder, as in `Chain.configure`. The options
    are `kind`, `prior`, `cross_section`, `epochs`, `seed`, `workers`, `events`, `progress` and
    `overwrite`.
    """
    chosen, path = CentralityOptions(**options), model_path(output)
    tasks = [Digitizer(), HitBuilder(), TrainingInput()]
    chain = Chain(tasks, seed=chosen.seed, keep=[_HITS], reuse=True).configure(settings or {})
    with closing(as_source(inputs)) as source:
        check_output(path, chosen.overwrite, [*source.paths(), *chain.files()])
        sample = read_sample(chain, source, chosen)
    wall = cast(TrainingInput, chain.tasks[-1]).wall
    events = _usable(sample.events)
    b = events[EVENT]["b"]
    _require_spread(b, chosen.cross_section)
    everything = _Events(events[_HITS], b, prior_weights(b.astype(float), chosen.prior))
    sets = {n: everything.take(mask) for n, mask in split_events(events, chosen.seed).items()}
    with seeded(chosen.seed, chosen.workers):
        network = SetNetwork(wall, float(b.max()), chosen.cross_section)
        fitted = _fit(network, sets["train"], sets["validation"], chosen)
        hits = sets["train"].hits
        card = Card(
            task=CentralityEstimator.model_task,
            kind=chosen.kind,
            inputs={name: InputField.of(hits[name], _UNITS[name]) for name in HIT_FIELDS},
            outputs=_OUTPUTS,
            training={
                "events": {name: len(part.b) for name, part in sets.items()},
                "b_range": [float(b.min()), float(b.max())],
                "prior": chosen.prior,
                **fitted,
                **sample.provenance,
            },
            metrics={name: _metrics(network, sets[name]) for name in ("validation", "test")},
            details={
                "cross_section": chosen.cross_section,
                "hit_tags": {**sample.schemas[_HITS].tags, "geometry": wall.hash},
                "hit_statistics": describe_hits(hits, sets["train"].b, wall),
                "wall": wall.model_dump(exclude_none=True),
            },
        )
        lengths = dict.fromkeys((*HIT_FIELDS, "event"), "hits") | {"n_hits": "events"}
        held_out = graph_inputs(sets["test"].batches()[0].hits)
        export(network, held_out, lengths, card, path, chosen.overwrite)
    return card


def _usable(events: Chunk) -> Chunk:
    """The events for which the model will give an answer."""
    events = events.take((events[_HITS].counts > 0) & is_finite(events[_HITS]))
    if len(events) < _FEWEST_EVENTS:
        raise InputError(
            f"only {len(events)} events have hits; training needs at least {_FEWEST_EVENTS}"
        )
    return events


def _require_spread(b: np.ndarray, cross_section: float | None) -> None:
    if np.ptp(b) < 0.01:
        raise InputError(f"b is {b[0]:.3g} fm in every event; train on events with a range of b")
    if b.max() > 30:
        raise InputError(f"b reaches {b.max():.3g}, which no nuclei can; give it in fm")
    if cross_section and np.pi * np.median(b) ** 2 > 100 * cross_section:
        raise InputError(f"{cross_section} barn is too small for b up to {b.max():.3g} fm")


def _loss(network: SetNetwork, events: _Events) -> torch.Tensor:
    """The quantile loss, summed over the events."""
    miss = torch.tensor(events.b)[:, None] - network.quantiles(*events.tensors())
    levels = torch.tensor(QUANTILES)
    losses = torch.maximum(levels * miss, (levels - 1) * miss).sum(1)
    return losses @ torch.tensor(events.weights, dtype=torch.float32)


def _fit(
    network: SetNetwork, train: _Events, validation: _Events, options: CentralityOptions
) -> dict[str, float]:
    time, x, y = (torch.tensor(train.hits[name][:1_000_000]) for name in HIT_FIELDS)
    network.adapt(time, x, y, torch.tensor(train.hits.counts))
    rows = len(train.b)
    batch_size = 64 if rows < 20_000 else 256
    epochs = options.epochs or Schedule.epochs_for(2000, rows, batch_size, fewest=20, most=100)
    batches = validation.batches()
    fitted = fit(
        network,
        lambda batch: _loss(network, train.take(batch)) / len(batch),
        lambda: sum(_loss(network, batch).item() for batch in batches) / validation.weights.sum(),
        rows,
        Schedule(epochs, batch_size, learning_rate=5e-3, weight_decay=min(300 / rows, 0.3)),
        options.progress,
    )
    with torch.no_grad():
        low, b, high = torch.cat([network.quantiles(*v.tensors()) for v in batches]).numpy().T
    reach = abs(validation.b - b) / np.maximum(np.where(validation.b > b, high - b, b - low), 1e-6)
    network.stretch.fill_(weighted_quantile(reach, validation.weights, QUANTILES[2] - QUANTILES[0]))
    return fitted


def _metrics(network: SetNetwork, events: _Events) -> dict[str, float]:
    with torch.no_grad():
        outputs = [torch.stack(network(*batch.tensors())) for batch in events.batches()]
    estimates = torch.cat(outputs, 1).numpy()
    answered = np.isfinite(estimates[0])
    (b, low, high, _), events = estimates[:, answered], events.take(answered)
    share, miss = events.weights / events.weights.sum(), abs(b - events.b)
    mae = share @ miss
    return {
        "events": len(b),
        "mae": float(mae),
        "mae_error": float(np.linalg.norm(share * (miss - mae))),
        "mse": float(share @ miss**2),
        "mae_of_constant": float(share @ abs(events.b - weighted_quantile(events.b, share, 0.5))),
        "coverage": float(share @ ((low <= events.b) & (events.b <= high))),
    }

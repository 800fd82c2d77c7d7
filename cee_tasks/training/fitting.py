"""Fits a centrality network to memory-mapped events."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from cee_tasks.reco.inference import graph_inputs
from cee_tasks.training.kinds import Kind
from cee_tasks.training.mirror import half_mirrored, is_symmetric
from cee_tasks.training.networks.base import Network
from recochain.collection import Collection
from recochain.models.sample import TrainingOptions
from recochain.strips.wall import Wall
from recochain.training.checkpoint import Checkpoint
from recochain.training.loop import best_device, fit

_EVENTS_FOR_STATISTICS = 50_000


@dataclass(frozen=True)
class Events:
    """`rows` stay on disk, and a set of events is an array of indices."""

    rows: Collection
    b: np.ndarray
    weights: np.ndarray
    reacted: np.ndarray
    kind: Kind

    def some_of(self, events: np.ndarray) -> np.ndarray:
        """Enough for statistics, from all over the sample."""
        return events[:: math.ceil(len(events) / _EVENTS_FOR_STATISTICS)]

    def pieces(self, events: np.ndarray, network: Network) -> list[np.ndarray]:
        """Events with like numbers of hits go together, so that a GAT pads little."""
        counts = self.rows.offsets[events + 1] - self.rows.offsets[events]
        ordered = events[np.argsort(counts, kind="stable")]
        return np.array_split(ordered, math.ceil(len(events) / network.events_in_training))

    def arrays(self, rows: Collection) -> dict[str, np.ndarray]:
        return graph_inputs(rows, self.kind.inputs)

    def tensors(self, rows: Collection, device: Any = None) -> dict[str, torch.Tensor]:
        return {n: torch.tensor(values, device=device) for n, values in self.arrays(rows).items()}

    @torch.no_grad()
    def predictions(self, network: Network, events: np.ndarray) -> dict[str, np.ndarray]:
        """The network's outputs, without further ones, in the order of these rising indices."""
        device, pieces = next(network.parameters()).device, self.pieces(events, network)
        found: dict[str, list[torch.Tensor]] = {}
        for piece in pieces:
            outputs = network(self.tensors(self.rows.take(piece), device))
            for name in outputs.keys() - network.further_outputs.keys():
                found.setdefault(name, []).append(outputs[name].cpu())
        order = np.argsort(np.concatenate(pieces))
        return {name: torch.cat(parts).numpy()[order] for name, parts in found.items()}


def fit_network(
    network: Network,
    events: Events,
    sets: dict[str, np.ndarray],
    wall: Wall,
    options: TrainingOptions,
    checkpoint: Checkpoint,
) -> dict[str, Any]:
    """Leaves the network on the best device, and returns facts for the card."""
    train, validation, device = sets["train"], sets["validation"], best_device()
    typical = events.rows.take(events.some_of(train))
    network.adapt(typical)
    network.to(device)
    mirrors = events.kind.mirrored and is_symmetric(typical, wall)

    def losses(
        chosen: np.ndarray, change: Callable[[Collection], Collection] = lambda rows: rows
    ) -> Iterator[torch.Tensor]:
        for piece in events.pieces(chosen, network):
            inputs = events.tensors(change(events.rows.take(piece)), device)
            b, weights = (
                torch.tensor(values[piece], dtype=torch.float32, device=device)
                for values in (events.b, events.weights)
            )
            yield (network.losses(inputs, b) * weights).sum() / len(chosen)

    def batch_loss(batch: np.ndarray, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        return losses(
            train[batch], lambda rows: half_mirrored(rows, wall, rng) if mirrors else rows
        )

    schedule = events.kind.schedule(len(train))
    facts = fit(
        network,
        batch_loss,
        lambda: sum(loss.item() for loss in losses(validation)),
        len(train),
        replace(schedule, epochs=options.epochs or schedule.epochs),
        options,
        checkpoint,
    )
    return facts | {"mirrored": mirrors}

"""The paper's graph attention networks, computed exactly from the fired strips.

The paper's equation 3.2 would give every node the same attention, so these are GATv2, which it
cites. Silent strips all enter as the same node, and n equal keys are one key whose score gains
log(n).
"""

from types import MappingProxyType
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from cee_tasks.training.networks.base import Inputs
from cee_tasks.training.networks.pair_scores import pair_scores
from cee_tasks.training.networks.strips import WIDTH, WINDOW, DenseOverStrips, StripNetwork, grid_of
from recochain.strips.wall import Wall

HEADS = 4
_DECODER_RANK = 16
# The score of a pair that is no edge. Minus infinity would give NaN to a node without edges.
_NO_EDGE = -1e4
_QUERIES_IN_BLOCK = 48


class Attention(nn.Module):
    """One layer. Nodes are [..., node, channel], and scores [..., head, query, key]."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)
        self.a = nn.Parameter(torch.randn(HEADS, WIDTH // HEADS) / 4)

    def scores(self, nodes: Tensor, keys: Tensor) -> Tensor:
        return pair_scores(_by_head(self.query(nodes)), _by_head(keys), self.a)

    def update(self, nodes: Tensor, weights: Tensor, keys: Tensor) -> Tensor:
        gathered = (weights @ _by_head(keys).mT).transpose(-3, -2).flatten(-2)
        return nn.functional.elu(nodes + gathered)


def _by_head(nodes: Tensor) -> Tensor:
    return nodes.mT.unflatten(-2, (HEADS, -1))


def _log_count(counts: Tensor) -> Tensor:
    return counts.clamp(min=0.5).log() + _NO_EDGE * (counts < 0.5)


class _Gat(StripNetwork):
    typical_hits: Tensor
    further_outputs = MappingProxyType({"attention": "the first layer's, by event, hit and hit"})

    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(wall, b_range)
        self.encoder = nn.Sequential(nn.Linear(3, WIDTH, bias=False), nn.ReLU())
        self.first, self.second = Attention(), Attention()
        # The decoder's hidden layer has a low rank, or it would hold 2.8 million weights.
        self.by_strip = DenseOverStrips(wall, WIDTH, _DECODER_RANK)
        self.output = nn.Sequential(nn.Linear(_DECODER_RANK, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))
        self.register_buffer(
            "typical_hits", torch.tensor([[1.0, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]])
        )

    def decode(self, sums: Tensor, weights: Tensor) -> dict[str, Tensor]:
        """Taking off the sums of an average event is only a bias. But without it they stay far
        from zero, where the hidden layer is linear, and the MAE is a third worse."""
        average = (self.occupancy @ weights.flatten(1)).view(WIDTH, -1)
        return self.in_fm(self.output(sums - self.encoder(self.typical_hits).mean(0) @ average))

    def slots(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Each event's encoded nodes and their strips. Slot 0 is the silent strip, the hits
        follow, and the rest is padding. Slots without a hit have the strip `n_strips`."""
        strip, features = self.fired(inputs)
        n_hits, event = inputs["n_hits"], inputs["event"]
        size = cast(int, n_hits.max().item()) + 1  # int() would fix it in the export
        torch._check(size >= 1)
        hit = torch.arange(strip.shape[0], device=strip.device)
        place = event * size + hit - (n_hits.cumsum(0) - n_hits).index_select(0, event) + 1
        array = features.new_zeros(n_hits.shape[0] * size, 3).index_add(0, place, features)
        strips = strip.new_full((n_hits.shape[0] * size,), self.n_strips).scatter(0, place, strip)
        shape = n_hits.shape[0], size
        return self.encoder(array.view(*shape, 3)), strips.view(*shape)


class FullGat(_Gat):
    """Every strip attends to every strip, so the silent ones stay equal through both layers."""

    events_in_training, events_per_call = 32, 1

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        nodes, strips = self.slots(inputs)
        fired = (strips[:, 1:] < self.n_strips).to(nodes.dtype)
        counts = torch.cat([self.n_strips - fired.sum(1, keepdim=True), fired], 1)
        attention = []
        for layer in (self.first, self.second):
            keys = layer.key(nodes)
            attention.append(
                (layer.scores(nodes, keys) + _log_count(counts)[:, None, None]).softmax(-1)
            )
            nodes = layer.update(nodes, attention[-1], keys)
        weights, silent = self.by_strip(), nodes[:, :1]
        excess = (nodes - silent).flatten(0, 1)[(strips < self.n_strips).flatten()]
        own = weights.index_select(0, self.fired(inputs)[0])
        sums = (silent[:, 0] @ weights.sum(0)).index_add(
            0, inputs["event"], (excess[:, None] @ own)[:, 0]
        )
        return self.decode(sums, weights) | {"attention": attention[0].mean(1)[:, 1:, 1:]}


class MaskedGat(_Gat):
    """A strip attends to itself and to the strips inside the CNN's window (`near`), or outside.

    The first layer has the full graph's few scores. It leaves each silent strip different, by
    its own neighbours, so the second has to take all strips, in blocks with the keys they reach.
    """

    edges_to: Tensor
    block_queries: Tensor
    block_keys: Tensor
    block_mask: Tensor
    degrees: Tensor
    events_per_call = 1

    def __init__(self, wall: Wall, b_range: tuple[float, float], near: bool) -> None:
        super().__init__(wall, b_range)
        self.events_in_training = 2 if near else 1
        n, edges = wall.n_strips, masked_edges(wall, near)
        queries = np.minimum(np.arange(n + -n % _QUERIES_IN_BLOCK), n - 1)
        queries = queries.reshape(-1, _QUERIES_IN_BLOCK)
        reached = edges[queries].any(1)
        keys = np.argsort(~reached, 1, kind="stable")[:, : reached.sum(1).max()]
        mask = edges[queries[:, :, None], keys[:, None]]
        self.register_buffer("edges_to", torch.tensor(np.r_[edges.T, np.zeros((1, n), bool)]))
        self.register_buffer("block_queries", torch.tensor(queries))
        self.register_buffer("block_keys", torch.tensor(keys))
        self.register_buffer("block_mask", _log_count(torch.tensor(mask[:, None]).float()))
        self.register_buffer("degrees", torch.tensor(edges.sum(1), dtype=torch.float32))

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        slots, strips = self.slots(inputs)
        nodes, attention = self._first_layer(slots, strips)
        queries = _in_blocks(nodes, self.block_queries)
        keys = _in_blocks(self.second.key(nodes), self.block_keys)
        weights = (self.second.scores(queries, keys) + self.block_mask).softmax(-1)
        nodes = self.second.update(queries, weights, keys).flatten(1, 2)[:, : self.n_strips]
        weights = self.by_strip()
        sums = nodes.flatten(1) @ weights.flatten(0, 1)
        of_hits = _rows(attention.mean(1), strips.clamp(max=self.n_strips - 1))
        return self.decode(sums, weights) | {"attention": of_hits[:, 1:, 1:]}

    def _first_layer(self, slots: Tensor, strips: Tensor) -> tuple[Tensor, Tensor]:
        numbers = torch.arange(strips.shape[1], device=strips.device).expand_as(strips)
        slot = strips.new_zeros(strips.shape[0], self.n_strips + 1).scatter(1, strips, numbers)
        slot, keys = slot[:, :-1], self.first.key(slots)
        fired = self.edges_to[strips[:, 1:]].to(slots.dtype).mT
        counts = torch.cat([(self.degrees - fired.sum(2))[..., None], fired], 2)
        scores = _rows(self.first.scores(slots, keys).transpose(1, 2), slot).transpose(1, 2)
        weights = (scores + _log_count(counts)[:, None]).softmax(-1)
        return self.first.update(_rows(slots, slot), weights, keys), weights


def masked_edges(wall: Wall, near: bool) -> np.ndarray:
    """For each strip, whether it attends to each other."""
    column, row = np.divmod(np.arange(wall.n_strips), grid_of(wall)[1])
    inside = np.ones((wall.n_strips, wall.n_strips), bool)
    for place, size in zip((row, column), WINDOW, strict=True):
        offset = place - place[:, None] + size // 2
        inside &= (offset >= 0) & (offset < size)
    return (inside == near) | np.eye(wall.n_strips, dtype=bool)


def _in_blocks(nodes: Tensor, blocks: Tensor) -> Tensor:
    return nodes.index_select(1, blocks.flatten()).unflatten(1, blocks.shape)


def _rows(values: Tensor, rows: Tensor) -> Tensor:
    """values[event, rows[event]] for each event."""
    first = torch.arange(rows.shape[0], device=rows.device)[:, None] * values.shape[1]
    picked = values.flatten(0, 1).index_select(0, (first + rows).flatten())
    return picked.unflatten(0, rows.shape)

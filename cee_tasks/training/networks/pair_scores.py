"""GATv2's score of each pair of nodes: a . LeakyReLU(query + key)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from recochain.jit import kernel

SLOPE = 0.2
# The kernels take nodes in groups, which also fill the processor's vectors.
_NODE_GROUP = 8


def pair_scores(queries: Tensor, keys: Tensor, a: Tensor) -> Tensor:
    """From [..., head, channel, node] and [head, channel], give [..., head, query, key]."""
    # LeakyReLU(z) = SLOPE z + (1 - SLOPE) max(z, 0), and max(q + k, 0) = max(k, -q) + q. Terms in
    # the query alone drop out of the softmax, which leaves one operation for each pair.
    row = a[:, None, :]
    linear, row = SLOPE * row @ keys, (1 - SLOPE) * row
    if queries.device.type == "cpu" and not torch.compiler.is_exporting():
        padded = _in_groups(-queries), _in_groups(keys), row[:, 0].expand(queries.shape[:-1])
        return _Fused.apply(*padded)[..., : queries.shape[-1], : keys.shape[-1]] + linear
    larger = torch.maximum(-queries.mT[..., None], keys[..., None, :, :])
    return (row[:, None] @ larger)[..., 0, :] + linear


def _in_groups(nodes: Tensor) -> Tensor:
    return torch.nn.functional.pad(nodes, (0, -nodes.shape[-1] % _NODE_GROUP))


class _Fused(torch.autograd.Function):
    """The same sum without the array of all pairs and channels, which costs most of the time."""

    @staticmethod
    def forward(context: Any, floors: Tensor, keys: Tensor, a: Tensor) -> Tensor:
        context.shapes = floors.shape, keys.shape, a.shape
        context.arrays = _flat(floors, 2), _flat(keys, 2), _flat(a, 1)
        scores = keys.new_zeros(*keys.shape[:-2], floors.shape[-1], keys.shape[-1])
        _add_scores(*context.arrays, _flat(scores, 2))
        return scores

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        floors, keys, a = context.arrays
        of_keys, of_floors = np.zeros_like(keys), np.zeros_like(floors)
        _add_where_larger(keys, floors, _flat(gradient, 2), of_keys)
        # A tie goes to the floor, as no gradient may be lost.
        _add_where_larger(np.nextafter(floors, np.inf), keys, _flat(gradient.mT, 2), of_floors)
        of_a = (of_keys * keys).sum(-1) + (of_floors * floors).sum(-1)
        found = of_floors * a[..., None], of_keys * a[..., None], of_a
        return tuple(
            torch.from_numpy(f).view(s) for f, s in zip(found, context.shapes, strict=True)
        )


def _flat(values: Tensor, kept_axes: int) -> np.ndarray:
    return values.detach().contiguous().view(-1, *values.shape[-kept_axes:]).numpy()


@kernel
def _add_scores(floors: np.ndarray, keys: np.ndarray, a: np.ndarray, out: np.ndarray) -> None:
    """Four channels at a time, which saves loads and stores."""
    for g in range(len(keys)):
        for i in range(floors.shape[2]):
            for c in range(0, keys.shape[1], 4):
                a0, a1, a2, a3 = a[g, c], a[g, c + 1], a[g, c + 2], a[g, c + 3]
                f0, f1 = floors[g, c, i], floors[g, c + 1, i]
                f2, f3 = floors[g, c + 2, i], floors[g, c + 3, i]
                for j in range(keys.shape[2]):
                    first = a0 * max(keys[g, c, j], f0) + a1 * max(keys[g, c + 1, j], f1)
                    second = a2 * max(keys[g, c + 2, j], f2) + a3 * max(keys[g, c + 3, j], f3)
                    out[g, i, j] += first + second


@kernel
def _add_where_larger(
    own: np.ndarray, other: np.ndarray, gradient: np.ndarray, out: np.ndarray
) -> None:
    """For each of `own`, sum the gradient over the `other` nodes that it exceeds."""
    zero = np.float32(0)
    for g in range(len(own)):
        for i in range(0, other.shape[2], 4):
            for c in range(own.shape[1]):
                l0, l1 = other[g, c, i], other[g, c, i + 1]
                l2, l3 = other[g, c, i + 2], other[g, c, i + 3]
                for j in range(own.shape[2]):
                    value, g0, g1 = own[g, c, j], gradient[g, i, j], gradient[g, i + 1, j]
                    g2, g3 = gradient[g, i + 2, j], gradient[g, i + 3, j]
                    first = (g0 if value > l0 else zero) + (g1 if value > l1 else zero)
                    second = (g2 if value > l2 else zero) + (g3 if value > l3 else zero)
                    out[g, c, j] += first + second

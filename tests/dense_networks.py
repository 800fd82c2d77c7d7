"""The paper's networks as it writes them, over all 672 strips, with a sparse network's weights."""

import torch
from torch.nn import functional
from torch.utils.checkpoint import checkpoint


def strip_array(network, inputs):
    strip, features = network.fired(inputs)
    array = features.new_zeros(inputs["n_hits"].shape[0] * network.n_strips, 3)
    array = array.index_add(0, inputs["event"] * network.n_strips + strip, features)
    return array.view(-1, network.n_strips, 3)


def _scores(queries, keys, a):
    pairs = functional.leaky_relu_(queries[:, :, :, None] + keys[:, :, None], 0.2)
    return (pairs.flatten(2, 3) @ a[:, :, None]).view(pairs.shape[:-1])


class DenseGat(torch.nn.Module):
    """GATv2 with a score for every pair. `edges` masks them, if it is given."""

    def __init__(self, network, edges=None):
        super().__init__()
        self.network, self.edges = network, edges

    def forward(self, array):
        network = self.network
        nodes = network.encoder(array)
        for layer in (network.first, network.second):
            queries = layer.query(nodes).unflatten(-1, layer.a.shape).transpose(1, 2)
            keys = layer.key(nodes).unflatten(-1, layer.a.shape).transpose(1, 2)
            # A few queries at a time, redone for the gradient: all the pairs would take gigabytes.
            parts = [
                checkpoint(_scores, some, keys, layer.a, use_reentrant=False)
                for some in queries.split(8, 2)
            ]
            scores = torch.cat(parts, 2)
            if self.edges is not None:
                scores = scores.masked_fill(~self.edges, -torch.inf)
            nodes = functional.elu(nodes + (scores.softmax(-1) @ keys).transpose(1, 2).flatten(2))
        weights = network.by_strip()
        return (network.decode(nodes.flatten(1) @ weights.flatten(0, 1), weights)["b"],)


def dense_convolution(network, array):
    """A 32 x 3 kernel, with a stride of 4 along the rows."""
    image = network.encoder(array).unflatten(1, (7, 96)).permute(0, 3, 1, 2)
    # The sparse kernel says where a hit goes, and a convolution says where it comes from.
    by_reach = network.kernel.view(4, 64, 3, 8, 64).flip(2, 3)
    kernel = by_reach.permute(4, 1, 2, 3, 0).flatten(3)
    return functional.conv2d(functional.pad(image, (12, 16, 1, 1)), kernel, network.bias, (1, 4))

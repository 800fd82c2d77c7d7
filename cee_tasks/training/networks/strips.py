"""The paper's input: a flag, a time and a position for each strip, and zeros if it is silent."""

import numpy as np
import torch
from torch import Tensor, nn

from cee_tasks.training.networks.base import Inputs, Network
from recochain.collection import Collection
from recochain.errors import ConfigurationError
from recochain.strips.wall import Wall

WIDTH = 64
# Rows and columns of the CNN's first kernel, and of the masked GATs' neighbourhood.
WINDOW = (32, 3)
# A noise hit can be 30 deviations late.
_LARGEST_DEVIATION = 6.0


class StripNetwork(Network):
    mean: Tensor
    scale: Tensor
    occupancy: Tensor

    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(b_range)
        self.n_strips, self.along = wall.n_strips, wall.strip.direction
        self.register_buffer("mean", torch.zeros(wall.n_strips, 2))
        self.register_buffer("scale", torch.ones(wall.n_strips, 2))
        self.register_buffer("occupancy", torch.zeros(wall.n_strips))

    def adapt(self, rows: Collection) -> None:
        strip = rows["strip"]
        # One imagined typical hit on each strip steadies those that seldom fire.
        counts = np.bincount(strip, minlength=self.n_strips) + 1
        self.occupancy.copy_(torch.tensor((counts - 1) / rows.n_events))
        for index, values in enumerate((rows["time"], rows[self.along])):
            sums = np.bincount(strip, values, self.n_strips)
            mean = np.where(counts > 1, sums / np.maximum(counts - 1, 1), values.mean())
            squares = (values - mean[strip]) ** 2
            variance = (np.bincount(strip, squares, self.n_strips) + squares.mean()) / counts
            self.mean[:, index] = torch.tensor(mean)
            self.scale[:, index] = torch.tensor(np.maximum(variance, 1e-6) ** -0.5)

    def fired(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Each hit's strip, and its three features, normalised for that strip."""
        strip = inputs["strip"].clamp(0, self.n_strips - 1)
        values = torch.stack([inputs["time"], inputs[self.along]], 1)
        normal = (values - self.mean.index_select(0, strip)) * self.scale.index_select(0, strip)
        flag = torch.ones_like(normal[:, :1])
        return strip, torch.cat([flag, normal.clamp(-_LARGEST_DEVIATION, _LARGEST_DEVIATION)], 1)


class DenseOverStrips(nn.Module):
    """The weights of a dense layer over all the strips, as [strip, input, output].

    Each is a free number plus a smooth function of the strip's place. That is the same layer,
    but a strip that seldom fires learns from its neighbours.
    """

    bumps: Tensor

    def __init__(self, wall: Wall, inputs: int, outputs: int) -> None:
        super().__init__()
        strips = wall.strips
        places = np.stack(
            [strips.along / strips.length.max() * 2, strips.across / wall.strip.pitch / 8], 1
        )
        distances = ((places[:, None] - places[4 :: max(8, wall.n_strips // 256)]) ** 2).sum(2)
        self.register_buffer("bumps", torch.tensor(-distances / 2, dtype=torch.float32).softmax(1))
        self.smooth = nn.Parameter(
            torch.randn(self.bumps.shape[1], inputs * outputs) / 10 / inputs**0.5
        )
        self.free = nn.Parameter(torch.zeros(wall.n_strips, inputs, outputs))

    def forward(self) -> Tensor:
        return (self.bumps @ self.smooth).view_as(self.free) + self.free / 50


class FullyConnected(StripNetwork):
    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(wall, b_range)
        self.first = DenseOverStrips(wall, 3, WIDTH)
        self.layers = nn.Sequential(
            nn.BatchNorm1d(WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, WIDTH),
            nn.ReLU(),
            nn.Linear(WIDTH, 1),
        )

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        strip, features = self.fired(inputs)
        array = features.new_zeros(inputs["n_hits"].shape[0] * self.n_strips, 3)
        array = array.index_add(0, inputs["event"] * self.n_strips + strip, features)
        return self.in_fm(
            self.layers(array.view(-1, 3 * self.n_strips) @ self.first().flatten(0, 1))
        )


def grid_of(wall: Wall) -> tuple[int, int]:
    """Columns and rows."""
    if wall.rows is None:
        raise ConfigurationError("this kind needs a grid of strips; set `rows` in the geometry")
    return wall.n_strips // wall.rows, wall.rows

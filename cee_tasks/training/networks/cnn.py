"""The paper's convolutional networks. It gives no strides or padding, so those are ours."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from cee_tasks.reco.phase_space import BINS
from cee_tasks.training.networks.base import Inputs, Network
from cee_tasks.training.networks.strips import WIDTH, WINDOW, StripNetwork, grid_of
from recochain.collection import Collection
from recochain.strips.wall import Wall

ROW_STRIDE = 4
_ROWS_REACHED, _COLUMNS_REACHED = WINDOW[0] // ROW_STRIDE, WINDOW[1]


def _decoder(positions: int) -> list[nn.Module]:
    hidden = nn.Linear(positions * WIDTH, WIDTH)
    return [nn.ReLU(), nn.Flatten(), hidden, nn.BatchNorm1d(WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1)]


class PhaseSpaceCnn(Network):
    scale: Tensor
    events_in_training, events_per_call = 128, 16

    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(b_range)
        self.register_buffer("scale", torch.ones(()))
        self.layers = nn.Sequential(
            nn.Conv2d(1, WIDTH, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(WIDTH, WIDTH, 5, stride=2, padding=2),
            *_decoder(math.ceil(BINS / 4) ** 2),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def adapt(self, rows: Collection) -> None:
        self.scale.fill_(1 / max(float(rows["image"].std()), 1e-6))

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        return self.in_fm(self.layers(inputs["image"][:, None] * self.scale))


class HitCnn(StripNetwork):
    """Silent strips encode to zero, so the first convolution is a sum over the hits alone."""

    reach: Tensor
    events_in_training, events_per_call = 64, 8

    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(wall, b_range)
        self.columns, self.rows = grid_of(wall)
        self.steps = math.ceil(self.rows / ROW_STRIDE)
        # The sums have a margin, so that no hit reaches beyond them.
        self.padded = (self.columns + _COLUMNS_REACHED - 1, self.steps + _ROWS_REACHED - 1)
        column, step = np.indices((_COLUMNS_REACHED, _ROWS_REACHED)).reshape(2, -1)
        self.register_buffer("reach", torch.tensor(column * self.padded[1] + step))
        self.encoder = nn.Sequential(nn.Linear(3, WIDTH, bias=False), nn.ReLU())
        # By row within a stride, and channel: the output at each position that a hit reaches.
        self.kernel = nn.Parameter(torch.randn(ROW_STRIDE, WIDTH, len(step) * WIDTH) / WIDTH)
        self.bias = nn.Parameter(torch.zeros(WIDTH))
        self.layers = nn.Sequential(
            nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 3, padding=1), *_decoder(self.columns * self.steps)
        )

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        return self.in_fm(self.layers(self.first_convolution(inputs)))

    def first_convolution(self, inputs: Inputs) -> Tensor:
        """By event, channel, column and step along the rows."""
        strip, features = self.fired(inputs)
        encoded, (columns, steps) = self.encoder(features), self.padded
        column, row = strip // self.rows, strip % self.rows
        corner = (inputs["event"] * columns + column) * steps + row // ROW_STRIDE
        sums = encoded.new_zeros(inputs["n_hits"].shape[0] * columns * steps, WIDTH)
        for phase, kernel in enumerate(self.kernel.unbind()):
            hits = (row % ROW_STRIDE == phase).nonzero()[:, 0]
            places = (corner.index_select(0, hits)[:, None] + self.reach).flatten()
            sums.index_add_(0, places, (encoded.index_select(0, hits) @ kernel).view(-1, WIDTH))
        left, top = _COLUMNS_REACHED // 2, _ROWS_REACHED // 2
        sums = sums.view(-1, columns, steps, WIDTH)
        inner = sums[:, left : left + self.columns, top : top + self.steps]
        return (inner + self.bias).permute(0, 3, 1, 2)

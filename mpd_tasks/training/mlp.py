"""A multilayer perceptron that takes missing detectors as a normal case."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

_WIDTH = 64
# These span decades, and the bands of the species are smooth in their logarithms.
_LOGARITHMIC = ("p", "dedx")


class Mlp(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = list(names)
        self.register_buffer("centre", torch.zeros(len(names), 1))
        self.register_buffer("scale", torch.ones(len(names), 1))
        self.layers = nn.Sequential(
            nn.Linear(2 * len(names), _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.SiLU(),
            nn.Linear(_WIDTH, 1),
        )

    def adapt(self, columns: Sequence[Tensor]) -> None:
        """Take the normalisation from the training tracks, undisturbed by their tails."""
        for index, values in enumerate(self._transformed(columns)):
            measured = values[values.isfinite()][:1_000_000]
            low, median, high = measured.quantile(torch.tensor([0.25, 0.5, 0.75]))
            self.centre[index] = median
            self.scale[index] = 1 / (high - low if high > low else measured.std().clamp(min=1e-6))

    def logit(self, columns: Sequence[Tensor]) -> Tensor:
        values = (self._transformed(columns) - self.centre) * self.scale
        measured = values.abs() < math.inf
        # Linear near the centre, and bounded in the tails.
        squeezed = torch.where(measured, 4 * torch.tanh(values / 4), 0.0)
        return self.layers(torch.cat([squeezed, measured.to(values.dtype)]).T)[:, 0]

    def forward(self, *columns: Tensor) -> tuple[Tensor]:
        """The score; NaN for a track without a momentum, or with an infinite value."""
        infinite = (torch.stack(columns).abs() == math.inf).to(columns[0].dtype).sum(0)
        usable = (columns[self.names.index("p")] > 0) & (infinite == 0)
        return (torch.where(usable, torch.sigmoid(self.logit(columns)), math.nan),)

    def _transformed(self, columns: Sequence[Tensor]) -> Tensor:
        named = zip(self.names, columns, strict=True)
        return torch.stack([v.log() if name in _LOGARITHMIC else v for name, v in named])

"""A set network: each hit is encoded alone, and the sum over the event gives b."""

import math

import torch
from torch import Tensor, nn

from recochain.constants import LIGHT_SPEED
from recochain.strips.wall import Wall

QUANTILES = (0.16, 0.5, 0.84)
_HIT_WIDTH = 32
_EVENT_WIDTH = 64
_FM2_PER_BARN = 100.0


class SetNetwork(nn.Module):
    mean: Tensor
    scale: Tensor
    stretch: Tensor

    def __init__(self, wall: Wall, largest_b: float, cross_section: float | None) -> None:
        super().__init__()
        self.target = wall.target
        self.distance = float(wall.strips.z.mean() - wall.target[2])
        self.largest_b = largest_b
        self.percent_per_fm2 = 100 * math.pi / ((cross_section or math.nan) * _FM2_PER_BARN)
        n_features = len(self.features(*torch.ones(3, 1)))
        self.register_buffer("mean", torch.zeros(n_features, 1))
        self.register_buffer("scale", torch.ones(n_features, 1))
        # Widens the interval until it covers 68% of the validation events.
        self.register_buffer("stretch", torch.ones(()))
        self.typical_hits, self.most_hits = 1.0, 1
        self.encoder = nn.Sequential(
            nn.Linear(n_features, _HIT_WIDTH),
            nn.ReLU(),
            nn.Linear(_HIT_WIDTH, _HIT_WIDTH),
            nn.ReLU(),
        )
        self.head = nn.Sequential(
            nn.Linear(2 * _HIT_WIDTH + 1, _EVENT_WIDTH), nn.ReLU(), nn.Linear(_EVENT_WIDTH, 3)
        )

    def features(self, time: Tensor, x: Tensor, y: Tensor) -> Tensor:
        """Direction and velocity as seen from the target. All are bounded, so noise stays small."""
        slope_x = ((x - self.target[0]) / self.distance).clamp(-3.0, 3.0)
        slope_y = ((y - self.target[1]) / self.distance).clamp(-3.0, 3.0)
        slope_squared = slope_x * slope_x + slope_y * slope_y
        light_time = abs(self.distance) / LIGHT_SPEED
        beta_z = light_time / time.clamp(min=0.9 * light_time)
        slope = slope_squared.sqrt()
        return torch.stack([slope_x, slope_y, slope_y.abs(), slope, beta_z, beta_z * slope])

    def adapt(self, time: Tensor, x: Tensor, y: Tensor, n_hits: Tensor) -> None:
        """Take the normalisation from the training hits."""
        features = self.features(time, x, y)
        self.mean.copy_(features.mean(1, keepdim=True))
        self.scale.copy_(1 / features.std(1, keepdim=True).clamp(min=1e-6))
        self.typical_hits = float(n_hits.float().mean())
        # Beyond this it is pile-up or noise, and the network would only extrapolate.
        self.most_hits = 2 * int(n_hits.max())

    def quantiles(
        self, time: Tensor, x: Tensor, y: Tensor, event: Tensor, n_hits: Tensor
    ) -> Tensor:
        """The `QUANTILES` of b, in order, for each event."""
        encoded = self.encoder(((self.features(time, x, y) - self.mean) * self.scale).T)
        sums = encoded.new_zeros(n_hits.shape[0], _HIT_WIDTH).index_add(0, event, encoded)
        count = n_hits.to(sums.dtype).clamp(min=1.0)[:, None]
        pooled = [sums / self.typical_hits, sums / count, (count / self.typical_hits).log()]
        below, middle, above = (self.head(torch.cat(pooled, 1)) * self.largest_b).unbind(1)
        median = middle + self.largest_b / 2
        below, above = (nn.functional.softplus(side) * self.stretch for side in (below, above))
        return torch.stack([median - below, median, median + above], 1)

    def forward(
        self, time: Tensor, x: Tensor, y: Tensor, event: Tensor, n_hits: Tensor
    ) -> tuple[Tensor, ...]:
        """b, b_low, b_high and percentile; NaN for an event with no, too many or broken hits."""
        total = time.new_zeros(n_hits.shape[0]).scatter_add(0, event, time + x + y)
        usable = (n_hits > 0) & (n_hits <= self.most_hits) & (total.abs() < math.inf)
        estimates = self.quantiles(time, x, y, event, n_hits).clamp(0.0, self.largest_b)
        low, b, high = torch.where(usable[:, None], estimates, math.nan).unbind(1)
        percentile = b * b * self.percent_per_fm2
        return b, low, high, torch.where(percentile > 100, 100.0, percentile)

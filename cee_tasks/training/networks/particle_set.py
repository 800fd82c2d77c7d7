"""The default network. It joins hits into particles, describes each by its velocity, and sums
over the event to get a posterior of b."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from cee_tasks.evaluation.metrics import QUANTILES
from cee_tasks.reco.inference import HIT_INPUTS, graph_inputs
from cee_tasks.training.networks.base import Inputs, Network
from recochain.collection import Collection
from recochain.constants import LIGHT_SPEED
from recochain.strips.wall import Wall

_PARTICLE_WIDTH = 64
_EVENT_WIDTH = 128
_BINS = 64
# Three times the spread between two strips' signals of one particle.
_SAME_PARTICLE_NS = 0.45


class Clusters(nn.Module):
    """Keeps one hit of each run of adjacent strips that fired together. The cluster size is noise,
    and differs between detectors. The order of the hits does not matter."""

    def __init__(self, wall: Wall) -> None:
        super().__init__()
        self.wall, strips = wall, wall.strips
        self.columns = round(np.ptp(strips.along) / strips.length.min() + 1)
        self.spacing = float(np.ptp(strips.along) / max(self.columns - 1, 1) or strips.length[0])
        self.left = float(strips.along.min() - self.spacing / 2)
        # An odd fraction, so that no strip is likely to lie on the border of two rows.
        self.bottom = float(strips.across.min() - 1.43 * wall.strip.pitch)
        self.rows = int((strips.across.max() - self.bottom) / wall.strip.pitch) + 2

    def forward(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Time, x and y as rows, and the event of each particle."""
        strip, time, event = self.wall.strip, inputs["time"], inputs["event"]
        along, across = self.wall.swap(inputs["x"], inputs["y"])
        column = ((along - self.left) / self.spacing).long().clamp(0, self.columns - 1)
        row = ((across - self.bottom) / strip.pitch).long().clamp(1, self.rows - 2)
        cell = (event * self.columns + column) * self.rows + row
        n_cells = inputs["n_hits"].shape[0] * self.columns * self.rows
        same = []
        for sign in (1, -1):
            signal = time + along * (sign / strip.signal_speed)
            table = time.new_full((n_cells,), -math.inf).scatter_reduce(0, cell, signal, "amax")
            same += [
                (table.gather(0, cell + step) - signal).abs() < _SAME_PARTICLE_NS
                for step in (-1, 1)
            ]
        # Both ends of the neighbour have to agree.
        below, above = same[0] & same[2], same[1] & same[3]
        x, y = self.wall.swap(along, across + above * (strip.pitch / 2))
        kept = (~below).nonzero()[:, 0]
        return torch.stack([time, x, y]).index_select(1, kept), event.index_select(0, kept)


class ParticleSet(Network):
    mean: Tensor
    scale: Tensor
    typical_count: Tensor
    centres: Tensor
    sums_below: Tensor
    levels: Tensor

    def __init__(self, wall: Wall, b_range: tuple[float, float]) -> None:
        super().__init__(b_range)
        self.clusters, self.target = Clusters(wall), wall.target
        self.distance = float(wall.strips.z.mean() - wall.target[2])
        # The dipole's kicks to the velocity of a heavy fragment and of a proton, and the beam's
        # velocity. They are fitted, so that no field has to be given.
        self.kicks, self.beam = nn.Parameter(torch.zeros(2, 1)), nn.Parameter(torch.zeros(()))
        n_features = len(self._features(torch.ones(3, 1)))
        self.bin_width = (b_range[1] - b_range[0]) / _BINS
        self.register_buffer("mean", torch.zeros(n_features, 1))
        self.register_buffer("scale", torch.ones(n_features, 1))
        self.register_buffer("typical_count", torch.ones(()))
        self.register_buffer("centres", b_range[0] + (torch.arange(_BINS) + 0.5) * self.bin_width)
        self.register_buffer("sums_below", torch.ones(_BINS, _BINS).triu(1))
        self.register_buffer("levels", torch.tensor(QUANTILES)[:, None, None])
        self.encoder = nn.Sequential(
            nn.Linear(n_features, _PARTICLE_WIDTH),
            nn.ReLU(),
            nn.Linear(_PARTICLE_WIDTH, _PARTICLE_WIDTH),
            nn.ReLU(),
        )
        self.head = nn.Sequential(
            nn.Linear(2 * _PARTICLE_WIDTH + 1, _EVENT_WIDTH),
            nn.SiLU(),
            nn.Linear(_EVENT_WIDTH, _EVENT_WIDTH),
            nn.SiLU(),
            nn.Linear(_EVENT_WIDTH, _BINS),
        )

    @torch.no_grad()
    def adapt(self, rows: Collection) -> None:
        inputs = {
            name: torch.tensor(values) for name, values in graph_inputs(rows, HIT_INPUTS).items()
        }
        particles, _ = self.clusters(inputs)
        beta, ux, _ = self._velocities(particles)
        self.kicks.copy_(ux.mean() * torch.tensor([[0.45], [1.15]]))
        self.beam.fill_(beta.median())
        features = self._features(particles)
        self.mean.copy_(features.mean(1, keepdim=True))
        self.scale.copy_(1 / features.std(1, keepdim=True).clamp(min=1e-6))
        self.typical_count.fill_(particles.shape[1] / rows.n_events)

    def losses(self, inputs: Inputs, b: Tensor) -> Tensor:
        """The cross-entropy. The truth is spread a little, to keep the posterior smooth."""
        truth = (-(((self.centres - b[:, None]) / self.bin_width) ** 2) / 2).softmax(1)
        return -(truth * self._logits(inputs).log_softmax(1)).sum(1)

    def forward(self, inputs: Inputs) -> dict[str, Tensor]:
        posterior = self._logits(inputs).softmax(1)
        filled = (self.levels - posterior @ self.sums_below) / posterior.clamp(min=1e-12)
        low, b, high = (self.b_range[0] + self.bin_width * filled.clamp(0, 1).sum(2)).unbind()
        return {"b": b, "below": b - low, "above": high - b}

    def _velocities(self, particles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Beta along the beam, and gamma beta across it. All are bounded, against noise."""
        time, x, y = particles.unbind()
        light_time = abs(self.distance) / LIGHT_SPEED
        beta = light_time / time.clamp(min=0.9 * light_time)
        bx = ((x - self.target[0]) / self.distance).clamp(-3.0, 3.0) * beta
        by = ((y - self.target[1]) / self.distance).clamp(-3.0, 3.0) * beta
        inverse_gamma = (1 - (beta * beta + bx * bx + by * by).clamp(max=0.95)).sqrt()
        return beta, bx / inverse_gamma, by / inverse_gamma

    def _features(self, particles: Tensor) -> Tensor:
        """Under each kick: the transverse velocity's size and direction, and how far the particle
        is from being a spectator."""
        beta, ux, uy = self._velocities(particles)
        unbent = ux - self.kicks
        squared = unbent * unbent + (uy * uy + 1e-4)
        size, lag = squared.sqrt(), beta - self.beam
        from_beam = (squared + 6 * lag * lag).log()
        plain = torch.stack([beta, ux, uy, uy.abs()])
        return torch.cat([plain, size, from_beam, unbent / size, uy / size])

    def _logits(self, inputs: Inputs) -> Tensor:
        particles, event = self.clusters(inputs)
        encoded = self.encoder(((self._features(particles) - self.mean) * self.scale).T)
        n_events = inputs["n_hits"].shape[0]
        sums = encoded.new_zeros(n_events, _PARTICLE_WIDTH).index_add(0, event, encoded)
        ones = torch.ones_like(event, dtype=sums.dtype)
        count = sums.new_zeros(n_events).scatter_add(0, event, ones).clamp(min=1.0)[:, None]
        pooled = [
            sums * (3 / self.typical_count),
            sums * (3 / count),
            (count / self.typical_count).log(),
        ]
        return self.head(torch.cat(pooled, 1))

"""What makes any network a model file: its interval, its percentile, and when it gives NaN."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from cee_tasks.evaluation.cross_section import Percentiles
from cee_tasks.evaluation.metrics import QUANTILES
from cee_tasks.evaluation.prior import weighted_quantile
from cee_tasks.training.networks.base import Inputs, Network

_EVENTS_PER_KNOT = 3000
_MOST_KNOTS = 12


class Interpolation(nn.Module):
    """Straight lines through points, and constant beyond them. `y` has a column for each curve."""

    starts: Tensor
    slopes: Tensor
    rises: Tensor
    first: Tensor

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__()
        tables = {
            "starts": x,
            "slopes": 1 / np.maximum(np.diff(x, append=x[-1] + 1), 1e-6),
            "rises": np.diff(y, axis=0, append=y[-1:]),
            "first": y[0],
        }
        for name, values in tables.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, x: Tensor) -> Tensor:
        return ((x[:, None] - self.starts) * self.slopes).clamp(0, 1) @ self.rises + self.first


def stretch_for(found: dict[str, np.ndarray], b: np.ndarray, weights: np.ndarray) -> Interpolation:
    """The factors on `below` and `above` that leave 16% of these events on each side, at any
    estimate. A network without an interval gets its whole reach from them."""
    knots = np.clip(len(b) // _EVENTS_PER_KNOT, 1, _MOST_KNOTS)
    miss = b - found["b"]
    needed = [
        sign * miss / np.maximum(found.get(side, 1.0), 1e-6)
        for sign, side in ((-1, "below"), (1, "above"))
    ]
    parts = np.array_split(np.argsort(found["b"]), knots)
    factors = [[weighted_quantile(n[p], weights[p], QUANTILES[2]) for n in needed] for p in parts]
    centres = [np.average(found["b"][part], weights=weights[part]) for part in parts]
    return Interpolation(np.array(centres), np.maximum(factors, 0))


class Estimate(nn.Module):
    """Takes the arrays that `names` lists, in order, and gives the `outputs`."""

    def __init__(
        self,
        network: Network,
        names: Sequence[str],
        stretch: Interpolation,
        percentiles: Percentiles | None,
        most_hits: int,
        n_strips: int,
    ) -> None:
        super().__init__()
        self.network, self.names, self.stretch = network, names, stretch
        self.percentiles, self.most_hits, self.n_strips = percentiles, most_hits, n_strips
        # The cross-section below b grows with b squared.
        self.percentile = percentiles and Interpolation(
            np.square(percentiles.b), np.array(percentiles.percent)[:, None]
        )
        self.outputs = {"b": "fm", "b_low": "fm", "b_high": "fm", "percentile": "%"}
        self.outputs |= network.further_outputs

    def forward(self, *arrays: Tensor) -> tuple[Tensor, ...]:
        inputs = dict(zip(self.names, arrays, strict=True))
        found = self.network(inputs)
        middle, (below, above) = found["b"], self.stretch(found["b"]).unbind(1)
        low = middle - below * found.get("below", 1.0)
        high = middle + above * found.get("above", 1.0)
        estimates = torch.stack([middle, low, high]).clamp(*self.network.b_range)
        b, low, high = torch.where(self._is_usable(inputs), estimates, math.nan).unbind()
        percentile = self.percentile(b * b)[:, 0] if self.percentile else b * math.nan
        percentile = torch.where(b.isnan(), b, percentile)
        return b, low, high, percentile, *(found[name] for name in self.network.further_outputs)

    def _is_usable(self, inputs: Inputs) -> Tensor:
        if "image" in inputs:
            total = inputs["image"].sum((1, 2))
            return (total > 0) & (total < math.inf)
        n_hits, values = inputs["n_hits"], inputs["time"] + inputs["x"] + inputs["y"]
        if "strip" in inputs:
            exists = (inputs["strip"] >= 0) & (inputs["strip"] < self.n_strips)
            values = torch.where(exists, values, math.nan)
        total = values.new_zeros(n_hits.shape[0]).scatter_add(0, inputs["event"], values)
        return (n_hits > 0) & (n_hits <= self.most_hits) & (total.abs() < math.inf)

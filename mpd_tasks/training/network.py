"""Multilayer perceptrons."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, silu

from mpd_tasks.evaluation.importance import ranking
from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.graphs.encoding import BLOCKS, Encoding
from mpd_tasks.reco.track_columns import Columns
from mpd_tasks.training.classifier import Classifier
from recochain.models.builder import Value
from recochain.models.sample import TrainingOptions
from recochain.training.checkpoint import Checkpoint
from recochain.training.loop import best_device, fit, seeded
from recochain.training.schedule import Schedule, epochs_for

Activation = Literal["silu", "tanh"]
# Encoded features lie within -1 and 1, and mostly well within.
_GAINS = (1.5, 3.0, 1.5)
# Bands cross within a few percent of momentum, so the network starts out sharper in it.
_MOMENTUM_GAIN = 3.0
_LARGEST_BATCH = 1024
_STEPS = 12_000
_PILOT_SHARE = 0.1
# For a width of 32. Wider networks take smaller steps.
_LEARNING_RATE = 3e-2
# The share of the draws that any track may get, which bounds its weight.
_EVEN_SHARE = 0.5
_DECAY = 15_000
_POOL = 8
# In narrower layers, converting to bfloat16 costs more than it saves.
_WIDE = 128
_ROWS_AT_ONCE = 16_384


class Network(nn.Module):
    gains: Tensor

    def __init__(self, gains: np.ndarray, widths: Sequence[int], activation: Activation) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise([len(gains), *widths, 1]))
        self.activation = activation
        self.register_buffer("gains", torch.tensor(gains, dtype=torch.float32))

    def forward(self, encoded: Tensor) -> Tensor:
        first, *others = self.layers
        values = first(self.gains * encoded)
        for layer in others:
            values = layer(silu(values) if self.activation == "silu" else values.tanh())
        return values[:, 0]

    def log_odds(self, encoded: Tensor) -> Tensor:
        with torch.no_grad():
            return torch.cat([self(rows) for rows in encoded.split(_ROWS_AT_ONCE)])

    def weights(self) -> list[tuple[np.ndarray, np.ndarray]]:
        flat = [values.detach().cpu().numpy() for values in self.parameters()]
        return list(zip([self.gains.cpu().numpy() * flat[0], *flat[2::2]], flat[1::2], strict=True))

    def in_graph(self, values: Value) -> Value:
        for index, (matrix, bias) in enumerate(self.weights()):
            if index:
                is_silu = self.activation == "silu"
                values = values * values.op("Sigmoid") if is_silu else values.op("Tanh")
            values = values.graph.op("Gemm", matrix, values, bias[:, None])
        return values.reshape(-1)


class _Encoded:
    def __init__(self, tracks: Labelled, encoding: Encoding, device: torch.device) -> None:
        arrays = encoding.apply(tracks.columns), tracks.electron, tracks.weights
        self.features, self.labels, self.weights = (
            torch.as_tensor(values, dtype=torch.float32, device=device) for values in arrays
        )

    def loss(self, network: Network) -> float:
        log_odds = network.log_odds(self.features)
        return binary_cross_entropy_with_logits(log_odds, self.labels, self.weights).item()

    def chances(self, network: Network | None) -> np.ndarray:
        """Of drawing each track: in proportion to what it can teach. Most hadrons are obvious."""
        teaches = self.weights
        if network:
            score = network.log_odds(self.features).sigmoid()
            teaches = teaches * ((score - self.labels).abs() + (score * (1 - score)).sqrt() + 1e-9)
        found = teaches.cpu().numpy().astype(float)
        return (1 - _EVEN_SHARE) * found / found.sum() + _EVEN_SHARE / len(found)


def fit_network(
    train: Labelled,
    validation: Labelled,
    features: Sequence[str],
    widths: Sequence[int],
    activation: Activation,
    options: TrainingOptions,
    checkpoint: Checkpoint | None,
) -> Classifier:
    """A short pilot finds the hard tracks, and the main fit draws those more often."""
    encoding = Encoding.fit({name: train.columns[name] for name in features}, train.electron)
    device, rows = best_device(), len(train)
    fitted, checked = _Encoded(train, encoding, device), _Encoded(validation, encoding, device)
    batch_size = int(np.clip(rows // 256, 128, _LARGEST_BATCH))
    rate = _LEARNING_RATE * min(32 / max(widths), 1) ** 0.75
    epochs = options.epochs or epochs_for(_STEPS, rows, batch_size, fewest=5, most=100)

    def stage(
        chances: np.ndarray, share: float, checkpoint: Checkpoint | None
    ) -> dict[str, object]:
        # Each track appears about as often as its chance says, so a batch is an even draw.
        times = np.diff(np.rint(chances.cumsum() * _POOL * rows).astype(int), prepend=0)
        pool = np.repeat(np.arange(rows), times)
        weights = fitted.weights / torch.as_tensor(
            times / _POOL, dtype=torch.float32, device=device
        )

        # Side by side, so that a drawn track costs one trip to memory.
        table = torch.column_stack([fitted.features, fitted.labels, weights])

        def batch_loss(batch: np.ndarray, rng: np.random.Generator) -> Iterator[Tensor]:
            drawn = pool[_POOL * batch + rng.integers(_POOL)]
            own = table.index_select(0, torch.as_tensor(drawn, device=device))
            yield binary_cross_entropy_with_logits(network(own[:, :-2]), own[:, -2], own[:, -1])

        passes = max(round(share * epochs), 1)
        schedule = Schedule(
            passes, batch_size, rate, min(_DECAY / rows, 0.1), coarse_products=max(widths) >= _WIDE
        )
        # The pilot is repeated when a training resumes, so the clock must not end it.
        limits = options if share > _PILOT_SHARE else options.replace(minutes=None, progress=False)
        return fit(
            network, batch_loss, lambda: checked.loss(network), rows, schedule, limits, checkpoint
        )

    gains = np.outer(_GAINS, [_MOMENTUM_GAIN if n == train.momentum else 1 for n in encoding.names])
    with seeded(options.seed, options.workers):
        network = Network(gains.ravel(), widths, activation).to(device)
        stage(fitted.chances(None), _PILOT_SHARE, None)
        facts = stage(fitted.chances(network), 1 - _PILOT_SHARE, checkpoint)
    network.cpu()

    def in_graph(columns: Mapping[str, Value]) -> Value:
        return network.in_graph(encoding(columns))

    def trained(columns: Columns) -> np.ndarray:
        return network.log_odds(torch.from_numpy(encoding.apply(columns))).numpy()

    # The paper's ranking: the squared weights from an input, here summed over its encodings.
    squares = (next(network.parameters()).detach().numpy() ** 2).sum(0).reshape(BLOCKS, -1).sum(0)
    return Classifier(
        in_graph, trained, ranking(encoding.names, squares), {"layers": list(widths), **facts}
    )

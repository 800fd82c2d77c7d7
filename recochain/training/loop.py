"""The training loop: AdamW on mini-batches, keeping the averaged weights that validate best."""

import copy
import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from recochain.errors import TaskError
from recochain.models.sample import TrainingOptions
from recochain.progress import progress_bar
from recochain.training.checkpoint import Checkpoint
from recochain.training.schedule import Schedule

CHECKPOINT_SECONDS = 30.0
# From a batch's rows and its random numbers, the parts of its loss. Each part's graph is freed
# before the next is built.
BatchLoss = Callable[[np.ndarray, np.random.Generator], Iterable[torch.Tensor]]


@dataclass
class _State:
    step: int = 0
    seconds: float = 0.0
    average: dict[str, torch.Tensor] = field(default_factory=dict)
    losses: list[float] = field(default_factory=list)
    best: dict[str, torch.Tensor] | None = None

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.losses)) + 1 if self.losses else 0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded(seed: int, threads: int) -> Iterator[None]:
    """Make training repeatable, and leave torch's global state as the caller had it."""
    usual = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed % 2**63)
            yield
    finally:
        torch.set_num_threads(usual)


def fit(
    network: torch.nn.Module,
    batch_loss: BatchLoss,
    validation_loss: Callable[[], float],
    rows: int,
    schedule: Schedule,
    options: TrainingOptions,
    checkpoint: Checkpoint | None,
) -> dict[str, Any]:
    """Fit on the device that `network` is on. Returns facts for the card."""
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    state, device = _State(), next(network.parameters()).device
    if checkpoint and (saved := checkpoint.load(str(device))):
        network.load_state_dict(saved.pop("network"))
        optimizer.load_state_dict(saved.pop("optimizer"))
        state = _State(**saved)
    per_epoch = math.ceil(rows / schedule.batch_size)
    # The thread's own clock, so that a busy machine does not shorten the training.
    started, saved_at, shown = time.thread_time() - state.seconds, time.monotonic(), 0
    # These share the network's memory, so they are always its latest.
    stopped_by, weights = None, network.state_dict()
    with progress_bar("% trained", 100, options.progress) as advance:
        for batch, rng in _batches(rows, per_epoch, state.step, options.seed):
            state.step += 1
            by_steps = state.step / (schedule.epochs * per_epoch)
            by_time = state.seconds / (60 * (options.minutes or math.inf))
            done = min(max(by_steps, by_time), 1.0)
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * schedule.shape(done)
            optimizer.zero_grad()
            with _precision("medium" if schedule.coarse_products else "highest"):
                for loss in batch_loss(batch, rng):
                    loss.backward()
            optimizer.step()
            _update_average(weights, state)
            if done == 1 or state.step % per_epoch == 0:
                _validate(network, validation_loss, state)
            state.seconds = time.thread_time() - started
            if int(100 * done) > shown:
                advance(int(100 * done) - shown)
                shown = int(100 * done)
            if done == 1 or len(state.losses) - state.best_epoch >= schedule.patience:
                stopped_by = "epochs" if by_steps == 1 else "time" if done == 1 else "patience"
                break
            if checkpoint and time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                parts = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
                checkpoint.save(vars(state) | parts)
                saved_at = time.monotonic()
                if options.progress is None and not sys.stderr.isatty():
                    _log(checkpoint, done, state)
    if state.best is None:
        raise TaskError("the training loss was never finite; look for absurd values in the input")
    network.eval().load_state_dict(state.best)
    return {
        "epochs": round(state.step / per_epoch, 1),
        "best_epoch": state.best_epoch,
        "stopped_by": stopped_by,
        "seconds": round(state.seconds, 1),
        "device": device.type,
        "validation_losses": [float(f"{loss:.5g}") for loss in state.losses],
    }


@contextmanager
def _precision(of_products: str) -> Iterator[None]:
    usual = torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision(of_products)
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(usual)


def _batches(
    rows: int, per_epoch: int, step: int, seed: int
) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    """Endless batches from `step` on. Each depends on its number alone, so that a run resumes."""
    epoch, first = divmod(step, per_epoch)
    while True:
        order = np.random.default_rng([seed % 2**63, epoch]).permutation(rows)
        for index, batch in list(enumerate(np.array_split(order, per_epoch)))[first:]:
            yield batch, np.random.default_rng([seed % 2**63, epoch, index + 1])
        epoch, first = epoch + 1, 0


def _update_average(weights: Mapping[str, torch.Tensor], state: _State) -> None:
    """The mean weights of about the last tenth of the steps, which lack the noise of any one."""
    for name, values in weights.items():
        if state.step > 1 and values.is_floating_point():
            state.average[name].lerp_(values, 10 / (state.step + 9))
        else:
            state.average[name] = values.clone()


def _validate(
    network: torch.nn.Module, validation_loss: Callable[[], float], state: _State
) -> None:
    latest = copy.deepcopy(network.state_dict())
    network.eval().load_state_dict(state.average)
    with torch.no_grad():
        loss = float(validation_loss())
    network.train().load_state_dict(latest)
    if loss < min(state.losses, default=math.inf):
        state.best = copy.deepcopy(state.average)
    state.losses.append(loss if math.isfinite(loss) else math.inf)


def _log(checkpoint: Checkpoint, done: float, state: _State) -> None:
    """A batch job has no progress bar."""
    best = f", best validation loss {min(state.losses):.4g}" if state.losses else ""
    print(
        f"{checkpoint.path}: {done:.0%} trained, {len(state.losses)} epochs{best}", file=sys.stderr
    )

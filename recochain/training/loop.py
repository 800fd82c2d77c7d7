"""The training loop: AdamW on mini-batches, keeping the weights that validate best."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch

from recochain.errors import TaskError
from recochain.progress import progress_bar


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float

    @staticmethod
    def epochs_for(steps: int, rows: int, batch_size: int, fewest: int, most: int) -> int:
        """Enough epochs for about `steps` updates: many on a small sample, few on a large one."""
        return min(max(math.ceil(steps * batch_size / rows), fewest), most)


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
    batch_loss: Callable[[np.ndarray], torch.Tensor],
    validation_loss: Callable[[], float],
    rows: int,
    schedule: Schedule,
    progress: bool | None,
) -> dict[str, float]:
    """`batch_loss` takes indices below `rows`. Returns facts for the card."""
    batches = math.ceil(rows / schedule.batch_size)
    optimizer = torch.optim.AdamW(
        network.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    rate = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, schedule.learning_rate, total_steps=schedule.epochs * batches + 1, pct_start=0.15
    )
    best_loss, best_epoch, best_state = math.inf, 0, None
    with progress_bar("epochs", schedule.epochs, progress) as advance:
        for epoch in range(1, schedule.epochs + 1):
            network.train()
            for batch in np.array_split(torch.randperm(rows).numpy(), batches):
                optimizer.zero_grad()
                batch_loss(batch).backward()
                optimizer.step()
                rate.step()
            network.eval()
            with torch.no_grad():
                loss = validation_loss()
            if loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(network.state_dict())
            advance(1)
    if best_state is None:
        raise TaskError("the training loss was never finite; look for absurd values in the input")
    network.load_state_dict(best_state)
    return {"epochs": schedule.epochs, "best_epoch": best_epoch, "validation_loss": best_loss}

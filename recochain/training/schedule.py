"""How long a network trains, and at what learning rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass

_WARM_UP = 0.05
_FINAL_RATE = 0.02


def exponential_decay(progress: float) -> float:
    return _FINAL_RATE**progress


def warm_up_and_exponential_decay(progress: float) -> float:
    return min(progress / _WARM_UP, exponential_decay((progress - _WARM_UP) / (1 - _WARM_UP)))


def warm_up_and_cosine(progress: float) -> float:
    return min(progress / _WARM_UP, (1 + math.cos(math.pi * progress)) / 2)


@dataclass(frozen=True)
class Schedule:
    """`shape` scales the learning rate by the share of the epochs, or of the time, that is used.
    Training stops early after `patience` epochs without a better validation loss."""

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    shape: Callable[[float], float] = warm_up_and_cosine
    patience: float = math.inf
    # Gradients are noisy anyway, so matrix products may use bfloat16.
    coarse_products: bool = True


def epochs_for(steps: int, rows: int, batch_size: int, fewest: int, most: int) -> int:
    """Enough epochs for about `steps` updates: many on a small sample, few on a large one."""
    return min(max(math.ceil(steps * batch_size / rows), fewest), most)

"""What the reader of each kind of classifier returns."""

from collections.abc import Callable
from dataclasses import dataclass

from recochain.models.builder import Value


@dataclass(frozen=True)
class Method:
    """`score` takes the transformed variables, one in each row. `limits` are its range, if it has
    one, and `rows_per_call` the batch that it is fastest at, if that is unusual."""

    score: Callable[[Value], Value]
    limits: tuple[float, float] | None
    rows_per_call: int | None = None

"""The distribution of the observable."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Spectrum:
    """`counts` and `variances` start with the underflow and end with the overflow.

    `falling` says that central events have low values, and `integer` that the observable counts
    something.
    """

    name: str
    edges: np.ndarray
    counts: np.ndarray
    variances: np.ndarray
    integer: bool
    falling: bool

    @property
    def events(self) -> float:
        return float(self.counts.sum())

    @property
    def flows(self) -> tuple[float, float]:
        """The events beyond the central end of the axis, and beyond its peripheral end."""
        first, last = self.counts[[0, -1]]
        return (first, last) if self.falling else (last, first)

    @property
    def shift(self) -> float:
        """How far above an integer the middle of its bin lies: 0.5 if bins start at integers."""
        return 0.5 if self.integer and self.edges[0] % 1 == 0 else 0.0

    @property
    def central_first(self) -> slice:
        """Reorders what follows the axis so that it starts at the central end, or back."""
        return slice(None, None, 1 if self.falling else -1)

    def more_central(self) -> np.ndarray:
        """The number of events on the central side of each edge."""
        return np.cumsum(self.counts[self.central_first])[:-1][self.central_first]

    def value_at(self, share: float) -> float:
        """The value that has this share of the recorded events on its central side."""
        order = self.central_first
        return float(np.interp(share * self.events, self.more_central()[order], self.edges[order]))


def suits_integers(edges: np.ndarray) -> bool:
    """Whether every bin holds whole integers, by being centred on them or starting at one."""
    return bool((np.diff(edges) % 1 == 0).all() and edges[0] % 0.5 == 0)

"""Tracks with their truth: what classifiers are fitted to and tested on."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from recochain import random
from recochain.errors import InputError
from recochain.models.split import split_masks

# The paper's, in GeV/c.
INTERVALS = (0.0, 0.3, 0.6, 0.9, 1.2, 1.6, 5.0)
_VALIDATION_SHARE = 0.3


@dataclass(frozen=True)
class Labelled:
    """`columns` are float32, with NaN for what is missing. `truth` has:

    - `electron` and `weight`;
    - `uid`, of the generator event;
    - `event`, the same for tracks that must not be split apart, if the input tells;
    - `stand_in`, for a copy that represents tracks without truth;
    - `species`, `conversion` and `multiplicity`, if the input tells.
    """

    columns: Mapping[str, np.ndarray]
    truth: Mapping[str, np.ndarray]
    momentum: str

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        def joined(tables: list[Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
            shared = [name for name in tables[0] if all(name in table for table in tables)]
            return {name: np.concatenate([table[name] for table in tables]) for name in shared}

        columns, truth = joined([p.columns for p in parts]), joined([p.truth for p in parts])
        return cls(columns, truth, parts[0].momentum)

    def __len__(self) -> int:
        return len(self.p)

    @property
    def p(self) -> np.ndarray:
        return self.columns[self.momentum]

    @property
    def electron(self) -> np.ndarray:
        return self.truth["electron"]

    @property
    def weights(self) -> np.ndarray:
        return self.truth["weight"]

    @property
    def electron_fraction(self) -> float:
        return float(np.average(self.electron, weights=self.weights)) if len(self) else 0.0

    @cached_property
    def event_index(self) -> np.ndarray:
        """Tracks with different numbers are statistically independent."""
        return np.unique(self._groups(self.columns), return_inverse=True)[1]

    def take(self, rows: np.ndarray) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        columns, truth = ({n: v[rows] for n, v in t.items()} for t in (self.columns, self.truth))
        return replace(self, columns=columns, truth=truth)

    def with_columns(self, columns: Mapping[str, np.ndarray]) -> Self:
        changed = {name: values.astype(np.float32) for name, values in columns.items()}
        return replace(self, columns={**self.columns, **changed})

    def without(self, names: Iterable[str]) -> Self:
        """As if these had not been measured."""
        return self.with_columns(dict.fromkeys(names, np.full(len(self), np.nan)))

    def reweighted(self, factors: np.ndarray | float) -> Self:
        return replace(self, truth={**self.truth, "weight": self.weights * factors})

    def in_intervals(self, edges: Sequence[float]) -> list[np.ndarray]:
        """The rows of each momentum interval, which includes its lower edge."""
        limits = pairwise(np.array(edges, np.float32))
        return [np.flatnonzero((low <= self.p) & (self.p < high)) for low, high in limits]

    def split(self, inputs: Iterable[str], seed: int, test_share: float) -> dict[str, np.ndarray]:
        """A mask for each of train, validation and test."""
        validation = (1 - test_share) * _VALIDATION_SHARE
        shares = {
            "train": 1 - test_share - validation,
            "validation": validation,
            "test": test_share,
        }
        return split_masks(self._groups(inputs), seed, shares)

    def require_both_classes(self, where: str, remedy: str) -> None:
        for kind, rows in (("electrons", self.electron), ("hadrons", ~self.electron)):
            if not rows.any():
                raise InputError(f"there are no {kind} {where}; {remedy}")

    def _groups(self, inputs: Iterable[str]) -> np.ndarray:
        """A table without events is grouped by its values, so that a repeated row counts once."""
        if "event" in self.truth:
            return self.truth["event"]
        keys = np.zeros(len(self), np.uint64)
        for name in inputs:
            keys = random.keys(keys + np.nan_to_num(self.columns[name] + 0).view(np.uint32))
        return keys

"""Brings any features to one scale for a network, and tells it which are missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mpd_tasks.reco.track_columns import Columns
from recochain.models.builder import Builder, Value
from recochain.models.model import Graph

# A positive feature whose bulk spans more than this ratio is taken in the logarithm.
_WIDE = 3
# The electrons' quartiles, times this, span the linear part.
_LINEAR_RANGE = 2.0
BLOCKS = 3
_MOST_ROWS = 200_000


@dataclass(frozen=True)
class Encoding:
    """The scale is the electrons' own, so a feature is finely resolved where they are, and is
    bounded far from them. The output has three `BLOCKS`, each with a row for each of `names`: the
    value; its square, from which a network makes a band with ease; and 1 where it is missing."""

    logarithmic: Sequence[str]
    linear: Sequence[str]
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, columns: Columns, electron: np.ndarray) -> "Encoding":
        step = len(electron) // _MOST_ROWS + 1
        logarithmic = [name for name, values in columns.items() if _is_wide(values)]
        linear = [name for name in columns if name not in logarithmic]
        centre, scale = [], []
        for name in (*logarithmic, *linear):
            values = np.log(columns[name]) if name in logarithmic else columns[name]
            # A feature that the electrons of this sample lack or share falls back on all tracks.
            options = (values[electron][:_MOST_ROWS], values[::step], np.array([-1.0, 1.0]))
            low, middle, high = next(filter(np.ptp, map(_quartiles, options)))
            centre.append(middle)
            scale.append(1 / (_LINEAR_RANGE * (high - low)))
        return cls(logarithmic, linear, np.array(centre)[:, None], np.array(scale)[:, None])

    @property
    def names(self) -> list[str]:
        return [*self.logarithmic, *self.linear]

    def __call__(self, columns: Mapping[str, Value]) -> Value:
        graph = columns[self.names[0]].graph
        blocks = []
        if self.logarithmic:
            blocks.append(graph.stack([columns[name] for name in self.logarithmic]).op("Log"))
        if self.linear:
            blocks.append(graph.stack([columns[name] for name in self.linear]))
        values = ((graph.op("Concat", *blocks, axis=0) - self.centre) * self.scale).op("Softsign")
        missing = values.op("IsNaN")
        values = missing.where(0, values)
        return graph.op("Concat", values, values * values, missing.astype(np.float32), axis=0)

    def apply(self, columns: Columns) -> np.ndarray:
        """A row for each track. It runs the graph, so training sees what the model will."""
        graph = Builder(self.names)
        encoded = graph.finish({"/encoded": self(graph.inputs).op("Transpose").reshape(-1)})
        inputs = {name: columns[name] for name in self.names}
        flat = Graph(encoded.SerializeToString()).run(inputs)["/encoded"]
        return flat.reshape(-1, BLOCKS * len(self.names))


def _is_wide(values: np.ndarray) -> bool:
    measured = values[~np.isnan(values)]
    if not len(measured) or measured.min() <= 0:
        return False
    low, high = np.quantile(measured[:_MOST_ROWS], [0.005, 0.995])
    return bool(high > _WIDE * low)


def _quartiles(values: np.ndarray) -> np.ndarray:
    """Those of a feature that is mostly one value come from its standard deviation."""
    measured = values[~np.isnan(values)].astype(float)
    if not len(measured):
        return np.zeros(3)
    low, middle, high = np.quantile(measured, [0.25, 0.5, 0.75])
    return (
        np.array([low, middle, high]) if high > low else middle + measured.std() * np.r_[-1, 0, 1]
    )

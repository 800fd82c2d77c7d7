"""Reads the observable of each event, with its true b where known, and bins it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.classes.findings import Findings
from recochain.classes.observable import needs, require_one_value, values_of
from recochain.classes.options import ClassOptions
from recochain.classes.spectrum import Spectrum
from recochain.errors import InputError
from recochain.header import reacted
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.task import Accumulator

_MOST_BINS = 4000


@dataclass(frozen=True)
class Events:
    """`b` is the true impact parameter, and NaN where it is unknown."""

    values: np.ndarray
    b: np.ndarray

    def where(self, mask: np.ndarray) -> "Events":
        return Events(self.values[mask], self.b[mask])


class Observable(Accumulator):
    observable: str

    def inputs(self) -> dict[str, Need]:
        return needs(self.observable)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        require_one_value(self.observable, inputs)
        return {}

    def exec(self, chunk: Chunk) -> list[np.ndarray]:
        header = chunk[EVENT]
        return [np.stack([values_of(self.observable, chunk), header["b"], ~reacted(header)])]


def read_events(inputs: Any, name: str, options: ClassOptions, findings: Findings) -> Events:
    task = Observable(observable=name)
    summary = Chain([task]).run(inputs, events=options.events)
    parts = summary.results.get(task.label) or [np.empty((3, 0))]
    values, b, empty = np.concatenate(parts, axis=1)
    for note in summary.notes:
        findings.warn(note)
    if empty.any() and not options.drop_empty:
        findings.warn(
            f"{empty.sum():,.0f} events had no collision, and shift every percentile; leave them "
            "out with --drop-empty"
        )
    marks = values[values <= -1]
    if len(marks) > 2 and not np.ptp(marks) and not ((values < 0) & (values > -1)).any():
        findings.refuse(
            f"{name} is {marks[0]:g} in {len(marks):,} events, which looks like a mark for a "
            "missing value",
            "replace it with NaN",
        )
    kept = np.isfinite(values)
    if not kept.all():
        findings.warn(f"{(~kept).sum():,} events have no finite {name}, and are left out")
    if options.drop_empty:
        kept &= empty == 0
    if not kept.any():
        raise InputError(f"the input has no events with a value of {name}; give one that has")
    return Events(values, b).where(kept)


def bin_values(values: np.ndarray, name: str, options: ClassOptions) -> Spectrum:
    # A few wild values go to the under- and overflow, so that they cannot coarsen the bins.
    inner = np.quantile(values, [0.001, 0.999], method="nearest")
    reach = inner[1] - inner[0]
    low, high = max(values.min(), inner[0] - reach), min(values.max(), inner[1] + reach)
    integer = not options.continuous and not (values % 1).any()
    if integer or low == high:
        width = np.ceil((high - low + 1) / _MOST_BINS)
        edges = np.arange(low - 0.5, high + width, width)
    else:
        edges = np.linspace(low, np.nextafter(high, np.inf), _MOST_BINS + 1)
    counts = np.histogram(values, [-np.inf, *edges, np.inf])[0].astype(float)
    return Spectrum(name, edges, counts, counts, integer, options.falling)

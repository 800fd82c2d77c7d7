"""Reads the events that a model is fitted to or tested on, and splits them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.options import RunOptions
from recochain.errors import InputError
from recochain.header import require_distinct
from recochain.io.spill import spilled
from recochain.models.split import split_masks
from recochain.parameters import parameter
from recochain.schema import EVENT, Schemas
from recochain.source import Source


class TrainingOptions(RunOptions):
    epochs: int | None = parameter(None, "passes over the data; by default set by its size", ge=1)
    minutes: float | None = parameter(None, "processor time after which fitting ends", gt=0)
    seed: int = parameter(0, "keys the split, the first weights and any digitization")
    overwrite: bool = parameter(False, "replace an existing model")
    resume: bool = parameter(False, "go on from the checkpoint of an unfinished training")


@dataclass(frozen=True)
class Sample:
    events: Chunk
    schemas: Schemas
    provenance: dict[str, Any]

    def arrays(self) -> Iterator[np.ndarray]:
        for rows in self.events.collections.values():
            yield from (rows.offsets, *rows.columns.values())


def read_sample(chain: Chain, source: Source, options: RunOptions) -> Sample:
    """All that the chain keeps, memory-mapped."""
    run = chain.start(source, **options.for_run())
    events = spilled(run.chunks(), run.plan.written)
    if not len(events):
        raise InputError("the input has no events; give a file that has some")
    require_distinct(events[EVENT]["uid"], "the test events would not be new to the model")
    record = run.provenance()
    # The parts of a dataset would each repeat how they were made, and swell the card.
    for earlier, later in reversed(list(pairwise(record["inputs"]))):
        if later.get("made_by") == earlier.get("made_by"):
            later.pop("made_by", None)
    return Sample(events, run.plan.written, record)


def split_events(uids: np.ndarray, seed: int, shares: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Like `split_masks`, but no set may be too small to use."""
    masks = split_masks(uids, seed, shares)
    for name, mask in masks.items():
        if mask.sum() < 2:
            raise InputError(f"{len(uids)} events leave too few for the {name} set; give more")
    return masks

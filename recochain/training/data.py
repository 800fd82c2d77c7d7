"""Reads training events, and splits them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.provenance import describe_run, versions
from recochain.engine.run import RunOptions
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


def read_sample(chain: Chain, source: Source, options: TrainingOptions) -> Sample:
    """All that the chain keeps, memory-mapped."""
    run = chain.start(source, **options.for_run())
    events = spilled(run.chunks(), run.plan.written)
    if not len(events):
        raise InputError("the input has no events; train on a file that has some")
    require_distinct(events[EVENT]["uid"], "the test events would not be new to the model")
    record = describe_run(run.plan, source, run.range) | {"versions": versions("torch")}
    return Sample(events, run.plan.written, record)


def split_events(uids: np.ndarray, seed: int, shares: Mapping[str, float]) -> dict[str, np.ndarray]:
    """Like `split_masks`, but no set may be too small to use."""
    masks = split_masks(uids, seed, shares)
    for name, mask in masks.items():
        if mask.sum() < 2:
            raise InputError(f"{len(uids)} events leave too few for the {name} set; give more")
    return masks

"""Reads training events, and splits them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from recochain import random
from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.provenance import describe_run, versions
from recochain.engine.run import RunOptions
from recochain.errors import InputError
from recochain.parameters import parameter
from recochain.schema import EVENT, Schemas
from recochain.source import Source

_SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}


class TrainingOptions(RunOptions):
    epochs: int | None = parameter(None, "passes over the data; by default set by its size", ge=1)
    seed: int = parameter(0, "keys the split, the first weights and any digitization")
    overwrite: bool = parameter(False, "replace an existing model")


@dataclass(frozen=True)
class Sample:
    events: Chunk
    schemas: Schemas
    provenance: dict[str, Any]


def read_sample(chain: Chain, source: Source, options: TrainingOptions) -> Sample:
    """All that the chain keeps, in memory."""
    run = chain.start(source, **{name: getattr(options, name) for name in RunOptions.model_fields})
    chunks = list(run.chunks())
    if not chunks:
        raise InputError("the input has no events; train on a file that has some")
    events = Chunk.concatenate(chunks)
    repeated = len(events) - len(np.unique(events[EVENT]["uid"]))
    if repeated:
        raise InputError(
            f"{repeated:,} events occur more than once, so the test events would not be new to "
            "the model; give each file once"
        )
    record = describe_run(run.plan, source, run.range) | {"versions": versions("torch")}
    return Sample(events, run.plan.written, record)


def split_events(events: Chunk, seed: int) -> dict[str, np.ndarray]:
    """Masks for "train", "validation" and "test". An event's set depends on its uid alone."""
    draws = random.to_uniform(random.keys(events[EVENT]["uid"], seed, "split"))
    chosen = np.searchsorted(np.cumsum(list(_SHARES.values()))[:-1], draws)
    masks = {name: chosen == index for index, name in enumerate(_SHARES)}
    for name, mask in masks.items():
        if mask.sum() < 2:
            raise InputError(f"{len(events)} events leave too few for the {name} set; give more")
    return masks

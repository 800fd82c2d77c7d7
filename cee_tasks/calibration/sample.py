"""Reads the uncalibrated hits from which a calibration is fitted."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import NONE, origin_of
from cee_tasks.reco.hit_builder import HitBuilder
from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.frames import beam_energies
from recochain.schema import EVENT, Schema, Schemas
from recochain.source import Source
from recochain.strips.wall import Wall
from recochain.task import writes

# These bound the memory. More would not help, as the errors are systematic by then.
MOST_DIGIS = 8_000_000
MOST_EVENTS = 2_000_000
_USUAL_BEAM_ENERGY = 0.5
# Up to here, a hit's float32 holds a time to 10 ps.
_LATEST_NS = 100_000


@dataclass(frozen=True)
class Sample:
    """`hits` have `strip`, `time` and `shift` from the strip's centre, with the delays left in."""

    wall: Wall
    hits: Collection
    digis_per_channel: np.ndarray
    beam_energy: float
    origin: str


class RawHitBuilder(HitBuilder):
    """Pairs the ends without subtracting or judging their delays, which may be of any size."""

    hits: str = writes("RawHit", strip="int16", time="float32", x="float32", y="float32")
    calibration: str | Path | None = NONE

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        if "one_row_each" in inputs[self.digis].tags:
            raise InputError("the input has one digi in each entry; write a list for each event")
        return super().connect(inputs)

    def check(self, sample: Chunk) -> None:
        pass


def read_sample(
    source: Source, builder: RawHitBuilder, beam_energy: float | None, **options: Any
) -> Sample:
    """The first events of the source, up to the limits. The options are those of a run."""
    run = Chain([builder]).start(source, keep=[builder.digis, builder.hits], **options)
    wall = run.plan.written[builder.hits].attachments["wall"]
    parts, energies, counts, n_events = [], set(), np.zeros(wall.n_channels, np.int64), 0
    with closing(run.chunks()) as chunks:
        for whole in chunks:
            room = np.searchsorted(whole[builder.digis].offsets[1:], MOST_DIGIS - counts.sum())
            chunk = whole.slice(0, min(int(room), MOST_EVENTS - n_events))
            counts += np.bincount(chunk[builder.digis].column("channel", int), None, len(counts))
            n_events += len(chunk)
            parts.append(_along_strips(chunk[builder.hits], wall))
            energies.update(_beam_energies(chunk[EVENT], beam_energy))
            if len(chunk) < len(whole):
                break
    if not any(map(len, parts)):
        raise InputError(
            "no strip has a digi at both ends; give events with digis whose channel is "
            "2 x strip + end"
        )
    hits = Collection.concatenate(parts)
    if not np.median(abs(hits["time"])) < _LATEST_NS:
        raise InputError(
            f"most digis are not within {_LATEST_NS:,} ns of the start time; give times in ns, "
            "and each event's start time with --map Event.t0=LEAF"
        )
    if max(energies) > 1.02 * min(energies):
        raise InputError(
            f"the beam energy runs from {min(energies):.3g} to {max(energies):.3g} GeV; "
            "calibrate on events of one energy"
        )
    origin = origin_of(run.plan.read[builder.digis])
    return Sample(wall, hits, counts, max(energies), origin)


def _along_strips(hits: Collection, wall: Wall) -> Collection:
    shift = wall.shift(hits)
    columns = {"strip": hits["strip"], "time": hits["time"], "shift": shift.astype(np.float32)}
    return hits.with_columns(columns).where(np.isfinite(hits["time"] + shift))


def _beam_energies(header: Collection, given: float | None) -> list[float]:
    if given is None and not ("beam_energy" in header and (header["beam_energy"] > 0).all()):
        given = _USUAL_BEAM_ENERGY
    energies = beam_energies(header, given)
    return [float(energies.min()), float(energies.max())] if len(energies) else []

"""From the eTOF's signals to hits."""

from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import (
    FOREIGN,
    NONE,
    UNKNOWN,
    Calibration,
    is_simulated,
    load_calibration,
    origin_of,
)
from cee_tasks.reco.hit_statistics import share_beyond_ends
from cee_tasks.reco.wall import WallTask, carried_tags
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import ConfigurationError, InputError, refusal
from recochain.parameters import parameter
from recochain.schema import EVENT, Schema, Schemas
from recochain.strips.hits import LATEST_CLOCK_NS, merge_neighbours, pair_ends
from recochain.task import reads, writes
from recochain.values import require_within, whole_numbers

_MOST_BEYOND_ENDS = 0.05


class HitBuilder(WallTask):
    """Makes a hit of each strip that has a signal at both ends.

    The mean of the two calibrated times gives the time since `Event.t0`, and half their
    difference gives the position along the strip. The calibration's dead channels are ignored.
    A digi is dropped and counted if its time, or its event's `t0`, is not finite.
    """

    digis: str = reads("ETofDigi", "channel", "time")
    hits: str = writes("ETofHit", strip="int16", time="float32", x="float32", y="float32")
    calibration: str | Path | None = parameter(
        None, "delays to subtract: a FairRoot .par file, or none; by default the Digitizer's"
    )
    merge: bool = parameter(False, "merge hits on neighbouring strips, and add the field `size`")
    merge_time: float = parameter(0.4, "largest time difference in a merge, ns", gt=0)
    merge_distance: float = parameter(5.0, "largest distance along the strips, cm", gt=0)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        digis = inputs[self.digis]
        self._wall = wall = self.wall_of(self.digis, digis)
        self._calibration, self._origin = self._calibration_for(digis), origin_of(digis)
        if not self.merge and self.given().keys() & {"merge_time", "merge_distance"}:
            raise ConfigurationError(f"{self.label}: the merge limits need merge=True")
        added = digis.tags.get("calibration", NONE)
        fields = {**self.outputs()[self.hits].fields, "strip": wall.index_type}
        tags = carried_tags(digis) | {
            "geometry": wall.hash,
            "delays_left_in": added if self._calibration.identity == NONE else NONE,
            "merging": [self.merge_time, self.merge_distance] if self.merge else NONE,
            "dead_strips": self._calibration.dead_strips,
        }
        if self.merge:
            fields["size"] = wall.index_type
        return {self.hits: Schema(fields, tags=tags, attachments={"wall": wall})}

    def conditions(self) -> dict[str, Any]:
        return {"geometry": self._wall.hash, "calibration": self._calibration.identity}

    def check(self, sample: Chunk) -> None:
        hits = self.exec(sample)[self.hits]
        shift = abs(self._wall.shift(hits))
        if self.check_inputs and len(hits) and np.median(shift) > 10 * self._wall.strip.length:
            raise refusal(
                f"most hits lie {np.median(shift) / 100:.0f} m from their strips",
                "give the digis' times in ns, and their delays with --calibration",
            )
        # Without a record, only the digis themselves can show that they are not simulated.
        is_claimed = self._origin == UNKNOWN and is_simulated(self._calibration.identity)
        if self.check_inputs and is_claimed and len(hits):
            beyond = share_beyond_ends(hits, self._wall)
            if beyond > _MOST_BEYOND_ENDS + 1 / np.sqrt(len(hits)):
                raise refusal(
                    f"{beyond:.0%} of the hits lie beyond the ends of their strips, so "
                    f"{self.digis} does not have the delays of {self._calibration.identity}",
                    "give --calibration FILE or none",
                )

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        digis, wall = chunk[self.digis], self._wall
        channel, t0 = digis["channel"], chunk[EVENT].column("t0", np.float64)
        if channel.dtype.kind == "f":
            channel = whole_numbers(f"{self.digis}.channel", channel, np.int64)
        if len(channel) and not 0 <= channel.min() <= channel.max() < wall.n_channels:
            raise InputError(
                f"the channels run from {channel.min()} to {channel.max()}, but the wall has 0 to "
                f"{wall.n_channels - 1}; number them 2 x strip + end, or give their --geometry"
            )
        digis = self._calibration.live_digis(digis)
        if len(digis) < len(channel):
            chunk.count("digis dropped on dead channels", len(channel) - len(digis))
        hits, unusable = pair_ends(
            wall.strips,
            self._calibration.delays,
            self._calibration.signal_speed,
            digis.offsets,
            digis.column("channel", np.int16 if channel.dtype == np.int16 else np.int32),
            digis.column("time", np.float32 if digis["time"].dtype == np.float32 else np.float64),
            t0,
        )
        if unusable:
            for name, times in ((f"{self.digis}.time", digis["time"]), (f"{EVENT}.t0", t0)):
                require_within(name, times, -LATEST_CLOCK_NS, LATEST_CLOCK_NS, np.isfinite(times))
            chunk.count("digis dropped as not finite", unusable)
        chunk.count("digis without a partner", len(digis) - unusable - 2 * len(hits.strip))
        extra = {}
        if self.merge:
            limits = self.merge_time, self.merge_distance
            hits, sizes = merge_neighbours(hits, wall.strips.module, *limits)
            extra["size"] = sizes.astype(wall.index_type)
        chunk.count("hits", len(hits.strip))
        x, y = wall.swap(hits.along, hits.across)
        columns = {"strip": hits.strip.astype(wall.index_type), "time": hits.time, "x": x, "y": y}
        return {self.hits: Collection(columns | extra, hits.offsets)}

    def _calibration_for(self, digis: Schema) -> Calibration:
        added = digis.tags.get("calibration")
        if self.calibration is None:
            if "calibration" in digis.attachments:
                return digis.attachments["calibration"]
            if added is not None and (added == NONE or is_simulated(added)):
                return load_calibration(added, self._wall)
            origin = f"was made with the calibration {added}" if added else "is not from recochain"
            if "in_memory" in digis.tags:
                raise ConfigurationError(
                    "the channel delays of digis in memory are unknown; give calibration=FILE, "
                    "which `recochain calibrate cee` makes, 'none' if the times are already "
                    "calibrated, or 'simulated' for digis from recochain's Digitizer"
                )
            if "skimmed" in digis.tags:
                raise ConfigurationError(
                    f"{self.digis} was copied from recochain's output without its record; name the "
                    "calibration that made it, such as --calibration simulated"
                )
            raise ConfigurationError(
                f"{self.digis} {origin}, so its channel delays are unknown; give them with "
                "--calibration FILE, which `recochain calibrate cee` makes from the digis, or "
                "--calibration none if the times are already calibrated"
            )
        chosen = load_calibration(self.calibration, self._wall)
        if self.check_inputs:
            self._require_match(chosen, origin_of(digis))
        return chosen

    def _require_match(self, chosen: Calibration, origin: str) -> None:
        if chosen.identity in (origin, NONE) or UNKNOWN in (origin, chosen.fitted_on):
            return
        if chosen.fitted_on not in (None, origin):
            raise refusal(
                f"{self.calibration} was fitted on other digis: their origin is "
                f"{chosen.fitted_on}, and that of {self.digis} is {origin}",
                "fit these with `recochain calibrate cee`",
            )
        if origin == FOREIGN and is_simulated(chosen.identity):
            raise refusal(
                f"{self.digis} is not from recochain, so it has no simulated delays to subtract",
                "give --calibration FILE or none",
            )
        if origin != FOREIGN and chosen.fitted_on is None:
            raise refusal(
                f"{self.digis} was made with the calibration {origin}, and not with "
                f"{self.calibration}",
                "give the calibration that made the digis, or run `recochain calibrate cee`",
            )

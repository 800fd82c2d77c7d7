"""What a caller gives to `CentralityEstimator.predict`: hits, digis or images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import NONE
from cee_tasks.reco.inference import HIT_FIELDS
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.io.columns import Grid, as_collection, read_column, their_names
from recochain.io.containers import IN_MEMORY, column_names, several_events
from recochain.schema import EVENT, Schema
from recochain.strips.wall import Wall

DIGI_FIELDS = ("channel", "time")
# One mapping of names may serve hits and digis, and any kind of model.
_FIELDS = frozenset((*HIT_FIELDS, *DIGI_FIELDS, "strip", "size", "image", "event"))

Names = Mapping[str, str]
# The events, and whether they were given as a single one.
Given = tuple[Collection, bool]


def holds_digis(data: Any, names: Names) -> bool:
    known = column_names(data)
    return names.get("channel", "channel") in known and names.get("x", "x") not in known


def as_events(data: Any, fields: Sequence[str], names: Names) -> Given:
    """Flat columns are one event. `strip` is read if it is there, as it allows more checks."""
    known = column_names(data)
    if ("strip" in names or "strip" in known) and "x" in fields and "strip" not in fields:
        fields = (*fields, "strip")
    rows = as_collection(data, fields, names, _FIELDS)
    if isinstance(rows, Grid) and len(rows) == rows.n_events > 1:
        raise InputError(
            "the columns have the shape (N, 1), so each hit would be an event; flatten them"
        )
    if not rows.per_event:
        return rows, False
    strip = rows.columns.get("strip")
    if (strip is not None and len(set(strip.tolist())) < len(strip)) or several_events(
        data, known, names.get("event", "event")
    ):
        raise InputError(
            "these flat columns hold several events; give a list for each event, such as "
            "ak.unflatten(hits, counts)"
        )
    return Collection.borrowing(rows.columns, np.array((0, len(rows)))), True


def as_images(data: Any, names: Names) -> Given:
    from cee_tasks.reco.phase_space import BINS  # it loads the table of particles

    (name,) = their_names(["image"], names, _FIELDS)
    image = np.asarray(data[name] if name in column_names(data) else ())
    if image.shape[-2:] != (BINS, BINS) or image.ndim > 3:
        raise InputError(f"this model takes the column {name}, of {BINS} x {BINS} for each event")
    return Collection({"image": image.reshape(-1, BINS, BINS)}), image.ndim == 2


class HitMaker:
    """A HitBuilder that is set as for a model's training hits."""

    def __init__(
        self, calibration: str | Path | None, wall: Wall, geometry: Path | None, merging: Any
    ) -> None:
        from cee_tasks.reco.hit_builder import HitBuilder  # it loads numba

        merge: dict[str, Any] = {}
        if merging != NONE:
            merge = {"merge": True, "merge_time": merging[0], "merge_distance": merging[1]}
        self._builder = builder = HitBuilder(calibration=calibration, geometry=geometry, **merge)
        digis = Schema({}, tags=IN_MEMORY, attachments={"wall": wall})
        self.schema = builder.connect({builder.digis: digis})[builder.hits]

    def __call__(self, digis: Collection, t0: Any) -> Collection:
        start, offsets = read_column({"t0": 0.0 if t0 is None else t0}, "t0")
        if offsets is not None or start.shape not in ((), (digis.n_events,)):
            raise InputError(f"t0 must be one number, or one for each of {digis.n_events} events")
        header = Collection({"t0": np.full(digis.n_events, start, float)})
        chunk = Chunk(
            {EVENT: header, self._builder.digis: Collection(digis.columns, digis.offsets)}
        )
        return self._builder.exec(chunk)[self._builder.hits]

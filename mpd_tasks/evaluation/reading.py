"""Reads labelled tracks from any input, under the user's names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.track_columns import TrackColumns
from mpd_tasks.track_fields import ECAL_FIELDS, NO_TRUTH
from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.engine.options import RunOptions
from recochain.errors import InputError, listing
from recochain.models.sample import Sample, read_sample
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.source import Source
from recochain.task import Task

TRACKS = "Track"
_PICKED = "Picked"
_ELECTRON = 11
_NO_PARTICLES = (99, 999, 9999, 99999, 999999)
_TRUTH_FIELDS = ("from_generator", "conversion")


class Pick(Task):
    """Hands on the named fields, so that no others are read."""

    ignores_runs = True

    required: tuple[str, ...]
    optional: tuple[str, ...]

    def inputs(self) -> dict[str, Need]:
        return {TRACKS: Need(self.required, self.optional)}

    def outputs(self) -> dict[str, Schema]:
        return {_PICKED: Schema({})}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        return {_PICKED: inputs[TRACKS]}

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        return {_PICKED: chunk[TRACKS]}


@dataclass(frozen=True)
class TrackSample:
    """One sample with a label, or one of electrons and one of hadrons."""

    parts: Sequence[Sample]

    @classmethod
    def read(
        cls,
        sources: Sequence[Source],
        required: Sequence[str],
        optional: Sequence[str],
        options: RunOptions,
    ) -> "TrackSample":
        pick = Pick(
            name="the classifier", required=tuple(required), optional=(*optional, *_TRUTH_FIELDS)
        )
        sample = cls([read_sample(Chain([pick]), source, options) for source in sources])
        first, *others = (part.events[EVENT]["uid"] for part in sample.parts)
        if others and np.isin(first, others[0]).any():
            raise InputError("the signal and the background share events; give each file once")
        return sample

    @property
    def schema(self) -> Schema:
        return self.parts[0].schemas[_PICKED]

    @property
    def provenance(self) -> dict[str, Any]:
        first, *background = (part.provenance for part in self.parts)
        return first | ({"background": background[0]["inputs"]} if background else {})

    def has(self, name: str, parts: Callable[[Iterable[bool]], bool] = all) -> bool:
        return parts(name in part.events[_PICKED] for part in self.parts)

    def values(self, name: str) -> np.ndarray:
        return np.concatenate([p.events[_PICKED].column(name, np.float32) for p in self.parts])

    def labelled(
        self, names: Sequence[str], meaning: TrackColumns
    ) -> tuple[Labelled, dict[str, int]]:
        """The tracks that a model with these inputs judges, and the numbers of the others."""
        classes = (None,) if len(self.parts) == 1 else (True, False)
        tracks = Labelled.concatenate(
            [
                _all_tracks(p.events, names, meaning, c)
                for p, c in zip(self.parts, classes, strict=True)
            ]
        )
        scorable = tracks.p > 0
        for values in tracks.columns.values():
            scorable &= ~np.isinf(values)
        passed = scorable & meaning.within(names).passing(tracks.columns)
        known = tracks.truth["known"]
        if not known.any():
            raise InputError(f"no track has a true {meaning.label}; use a simulated or tagged file")
        if not passed.any():
            raise InputError(
                f"no track has a positive {meaning.momentum}, finite values and passes the track "
                f"cuts ({meaning.stated_cuts()}); check the columns and their units"
            )
        left_out = {
            "without a momentum or with an infinite value": int((~scorable).sum()),
            "outside the track cuts": int((scorable & ~passed).sum()),
            "without a label": int((passed & ~known).sum()),
        }
        kept = tracks.take(passed & known & (tracks.weights > 0))
        return _with_stand_ins(kept, tracks.weights[passed & ~known].sum()), left_out


def _all_tracks(
    events: Chunk, names: Sequence[str], meaning: TrackColumns, electron: bool | None
) -> Labelled:
    header, rows = events[EVENT], events[_PICKED]
    truth = {name: rows.column(name, bool) for name in _TRUTH_FIELDS if name in rows}
    if electron is None:
        assert meaning.label
        truth |= _classes(meaning.label, meaning.cleaned({meaning.label: rows[meaning.label]}))
    else:
        truth |= {"electron": np.full(len(rows), electron), "known": np.ones(len(rows), bool)}
    has_weights = meaning.weight is not None and meaning.weight in rows
    weights = rows.column(str(meaning.weight), float) if has_weights else np.ones(len(rows))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(
            f"some values of {meaning.weight} are negative or not finite; correct them, or use "
            "--weight none"
        )
    index = rows.event_index
    uids = header["generator_uid" if "generator_uid" in header else "uid"][index]
    truth |= {"weight": weights, "uid": uids, "stand_in": np.zeros(len(rows), bool)}
    if meaning.event is not None and meaning.event in rows:
        truth["event"] = rows.column(meaning.event, float).view(np.uint64)
    elif "generator_uid" in header or (rows.counts != 1).any():
        truth["event"] = uids
        truth["multiplicity"] = header.columns.get("multiplicity", rows.counts)[index]
    columns = meaning.cleaned({name: rows.column(name, np.float32) for name in names})
    return Labelled(columns, truth, meaning.momentum)


def _classes(name: str, columns: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    labels = columns[name].astype(float)
    known = ~np.isnan(labels)
    found = np.unique(labels[known])
    if "pdg" not in name.lower() and (set(found) <= {0, 1} or set(found) <= {-1, 1}):
        return {"electron": labels == 1, "known": known}
    # No particle that leaves a track has a code below the electron's.
    if (
        ~np.isfinite(found) | (found != found.round()) | (found != 0) & (abs(found) < _ELECTRON)
    ).any():
        raise InputError(
            f"the label {name} has the values {listing((f'{v:g}' for v in found), 8)}; it must "
            "be 1 for electrons and 0 or -1 for the rest, or a PDG code. If a value means "
            f"unknown, say so with --missing {name}=VALUE"
        )
    species = abs(np.nan_to_num(labels, nan=NO_TRUTH)).astype(np.int64)
    species[np.isin(species, _NO_PARTICLES)] = NO_TRUTH
    return {"electron": species == _ELECTRON, "known": species != NO_TRUTH, "species": species}


def _with_stand_ins(tracks: Labelled, unlabelled_weight: float) -> Labelled:
    """A MiniDst labels a secondary only if it reached the ECal. Left so, a displaced track with no
    cluster would be unknown to the model, so copies without ECal stand in for the others."""
    if not unlabelled_weight or tracks.truth.get("from_generator", np.ones(1)).all():
        return tracks
    copies = tracks.take(~tracks.truth["from_generator"])
    copies = copies.without(copies.columns.keys() & ECAL_FIELDS)
    copies.truth["stand_in"][:] = True
    return Labelled.concatenate(
        [tracks, copies.reweighted(unlabelled_weight / copies.weights.sum())]
    )

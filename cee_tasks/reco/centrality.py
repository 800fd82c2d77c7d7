"""The impact parameter from eTOF hits."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import NONE
from cee_tasks.reco.hit_statistics import check_hits
from cee_tasks.reco.inference import HIT_FIELDS, estimates
from cee_tasks.reco.phase_space import BINS
from cee_tasks.reco.wall import load_wall
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.models.beams import check_beams
from recochain.models.card import FEWEST_TO_JUDGE, refusal, spread_of
from recochain.models.columns import as_collection, column_names
from recochain.models.estimator import Estimator
from recochain.parameters import parameter
from recochain.schema import EVENT, Need, Schema, Schemas
from recochain.source import SAMPLE_EVENTS
from recochain.strips.wall import Wall
from recochain.task import reads, writes

_TAG_REMEDIES = {
    "geometry": "give the model's --geometry, or train a model for this wall",
    "delays_left_in": "use the --calibration that the training used",
    "merging": "set HitBuilder.merge as in the training",
    "acceptance": "set PhaseSpaceBinner.acceptance as in the training",
    "accepted_by": "train a model on particles that are accepted in the same way",
}
# About 6% more dead channels than in training.
_MORE_DEAD_STRIPS = 0.125


def _as_hits(given: Any, fields: Iterable[str]) -> tuple[Collection, bool]:
    """Also says whether they were given as one event."""
    rows = as_collection(given, [*fields, *{"strip"} & set(column_names(given))])
    if not rows.per_event:
        return rows, False
    _require_one_event(given, rows)
    return Collection(rows.columns, [0, len(rows)]), True


def _as_images(given: Any) -> tuple[Collection, bool]:
    image = np.asarray(given["image"] if "image" in column_names(given) else ())
    if image.shape[-2:] != (BINS, BINS) or image.ndim > 3:
        raise InputError(f"this model takes the column image, of {BINS} x {BINS} for each event")
    return Collection({"image": image.reshape(-1, BINS, BINS)}), image.ndim == 2


def _require_one_event(given: Any, rows: Collection) -> None:
    labels = given["event"] if "event" in column_names(given) else ()
    if getattr(getattr(given, "index", None), "nlevels", 1) > 1:
        labels = given.index.get_level_values(0)
    repeats_strips = "strip" in rows and len(np.unique(rows["strip"])) < len(rows)
    if repeats_strips or len(np.unique(labels)) > 1:
        raise InputError(
            "these flat columns hold several events; give a list of hits for each event, such as "
            "ak.unflatten(hits, counts)"
        )


class CentralityEstimator(Estimator):
    """Estimates b in fm, a 68% interval, and the percentile of the cross-section.

    An event gets NaN if it has no hits, or twice as many as any in training. So does
    `percentile`, unless the model has a cross-section. The `cnn-ps` kinds read `image`, and all
    others read `hits`.
    """

    model_task = "CentralityEstimator"

    hits: str = reads("ETofHit", *HIT_FIELDS, optional=["strip", "size"])
    image: str = reads("PhaseSpace", "image")
    centrality: str = writes(
        "Centrality",
        per_event=True,
        b="float32",
        b_low="float32",
        b_high="float32",
        percentile="float32",
    )
    geometry: Path | None = parameter(None, "TOML file of the wall, to compare with the model's")

    @property
    def acceptance(self) -> str | None:
        """Of the phase-space image that the model reads; None if it reads hits."""
        return self.loaded.card.details["acceptance"]

    @property
    def collection(self) -> str:
        return self.image if self.acceptance else self.hits

    def inputs(self) -> dict[str, Need]:
        declared = super().inputs()[self.collection]
        return {self.collection: Need(self._fields, declared.optional)}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        trained = self.loaded.card.details["input_tags"]
        configured: dict[str, Any] = (
            {"geometry": load_wall(self.geometry).hash} if self.geometry else {}
        )
        hits = inputs[self.collection]
        if "one_row_each" in hits.tags:
            raise InputError(
                "the input has one row in each entry, so each hit would be an event; write a list "
                "of rows for each event"
            )
        if "skimmed" in hits.tags and ("size" in hits.fields) == (trained.get("merging") == NONE):
            configured["merging"] = "size" in hits.fields
        for key, value in [*hits.tags.items(), *configured.items()]:
            if self.check_inputs and key in _TAG_REMEDIES and trained.get(key, value) != value:
                raise refusal(
                    f"{self.collection} has {key} = {value}, but {self.model} was trained with "
                    f"{key} = {trained[key]}",
                    _TAG_REMEDIES[key],
                )
        dead, known = (tags.get("dead_strips", 0.0) for tags in (hits.tags, trained))
        if self.check_inputs and dead > known + _MORE_DEAD_STRIPS:
            raise refusal(
                f"{dead:.0%} of the strips are dead, against {known:.0%} in training",
                "train a model with this --calibration",
            )
        return self.outputs()

    def check(self, sample: Chunk) -> None:
        if self.check_inputs:
            check_beams(sample[EVENT], self.loaded.card.training["beams"])
        self._judge(sample[self.collection])

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        found = estimates(self.loaded, self.loaded.card, chunk[self.collection])
        chunk.count("events without an estimate", np.isnan(found["b"]).sum())
        return {self.centrality: found}

    def predict(self, hits: Any) -> dict[str, Any]:
        """From columns `time`, `x` and `y`, and `strip` for the paper's kinds. Flat columns are
        one event, and give single values; a list per event gives arrays. The `cnn-ps` kinds take
        `image`, with one image or an array of them."""
        events, is_single = _as_images(hits) if self.acceptance else _as_hits(hits, self._fields)
        if events.n_events > 1:
            self._judge(events.slice(0, min(events.n_events, SAMPLE_EVENTS)))
        found = estimates(self.loaded, self.loaded.card, events)
        return {name: values[0] for name, values in found.items()} if is_single else found

    @cached_property
    def _fields(self) -> tuple[str, ...]:
        return tuple(name for name in self.loaded.inputs if name not in ("event", "n_hits"))

    @cached_property
    def _trained_wall(self) -> Wall:
        return Wall.model_validate(self.loaded.card.details["wall"])

    def _judge(self, hits: Collection) -> None:
        if self.check_inputs and not self.acceptance:
            card = self.loaded.card
            for name, trained in card.inputs.items():
                trained.check(f"the hits' {name}", hits[name])
            for name in ("x", "y") if len(hits) >= 10 * FEWEST_TO_JUDGE else ():
                if spread_of(hits[name]) < card.inputs[name].spread / 8:
                    raise refusal(
                        f"the middle half of the hits spans {spread_of(hits[name]):.3g} in {name}, "
                        f"against {card.inputs[name].spread:.3g} cm in training",
                        "give positions in cm",
                    )
            check_hits(hits, card.details["hit_statistics"], self._trained_wall)

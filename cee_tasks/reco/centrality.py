"""The impact parameter from eTOF hits."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import NONE
from cee_tasks.reco.given import DIGI_FIELDS, HitMaker, Names, as_events, as_images, holds_digis
from cee_tasks.reco.hit_checks import HitChecks
from cee_tasks.reco.inference import HIT_FIELDS, estimate_one, estimates
from cee_tasks.reco.wall import load_wall
from recochain.chunk import Chunk
from recochain.errors import ConfigurationError, InputError, refusal
from recochain.io.columns import as_names
from recochain.models.beams import check_beams
from recochain.models.estimator import Estimator
from recochain.parameters import parameter
from recochain.schema import EVENT, Need, Schema, Schemas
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


class CentralityEstimator(Estimator):
    """Estimates b in fm, a 68% interval, and the percentile of the cross-section.

    An event gets NaN if it has no hits, twice as many as any in training, or one that is not
    finite or is absurd. So does `percentile`, unless the model has a cross-section. The `cnn-ps`
    kinds read `image`, and all others read `hits`.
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
    # Any call in a loop may be the first of other data, so each gets the quick check.
    _is_embedded: bool = False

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
        self._is_embedded = "in_memory" in hits.tags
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
            if not self.acceptance:
                self._checks.judge(sample[self.hits])

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        if self._is_embedded and self.check_inputs and not self.acceptance:
            self._checks.glance_at(chunk[self.hits])
        found = estimates(self.loaded, self.loaded.card, chunk[self.collection])
        chunk.count("events without an estimate", np.isnan(found["b"]).sum())
        return {self.centrality: found}

    def predict(
        self,
        data: Any,
        names: Names | None = None,
        *,
        calibration: str | Path | None = None,
        t0: Any = None,
    ) -> dict[str, Any]:
        """Flat columns are one event, and give single values; a list per event gives arrays.

        Hits have `time`, `x` and `y`, and `strip` for the paper's kinds. Digis have `channel` and
        `time`, need a `calibration` as HitBuilder takes it, and are timed from `t0`. The `cnn-ps`
        kinds take `image`. `names` maps these names to the caller's.
        """
        model, names, takes_hits = self.loaded, as_names(names), not self.acceptance
        if takes_hits and (calibration is not None or holds_digis(data, names)):
            digis, is_single = as_events(data, DIGI_FIELDS, names)
            events = self._hit_maker(calibration)(digis, t0)
        elif calibration is not None or t0 is not None:
            raise ConfigurationError("calibration and t0 apply to digis only; leave them out")
        elif takes_hits:
            events, is_single = as_events(data, self._fields, names)
        else:
            events, is_single = as_images(data, names)
        if self.check_inputs and takes_hits:
            self._checks.judge_call(events)
        return (estimate_one if is_single else estimates)(model, model.card, events)

    @cached_property
    def _fields(self) -> tuple[str, ...]:
        return tuple(name for name in self.loaded.inputs if name not in ("event", "n_hits"))

    @cached_property
    def _checks(self) -> HitChecks:
        return HitChecks(self.loaded.card)

    @cached_property
    def _hit_makers(self) -> dict[Any, HitMaker]:
        return {}

    def _hit_maker(self, calibration: str | Path | None) -> HitMaker:
        if calibration not in self._hit_makers:
            merging = self.loaded.card.details["input_tags"].get("merging", NONE)
            maker = HitMaker(calibration, self._checks.wall, self.geometry, merging)
            self.connect({self.hits: maker.schema})
            self._hit_makers[calibration] = maker
        return self._hit_makers[calibration]

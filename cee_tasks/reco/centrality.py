"""The impact parameter from eTOF hits."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.reco.calibration import NONE
from cee_tasks.reco.hit_statistics import check_hits
from cee_tasks.reco.wall import load_wall
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.errors import InputError
from recochain.models.card import FEWEST_TO_JUDGE, refusal, spread_of
from recochain.models.columns import as_collection, column_names
from recochain.models.estimator import Estimator
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas
from recochain.source import SAMPLE_EVENTS
from recochain.strips.wall import Wall
from recochain.task import reads, writes

HIT_FIELDS = ("time", "x", "y")
# Onnxruntime is fastest while a call's activations stay in the processor's cache.
_HITS_PER_CALL = 4096
_TAG_REMEDIES = {
    "geometry": "give the model's --geometry, or train a model for this wall",
    "delays_left_in": "use the --calibration that the training used",
    "merging": "set HitBuilder.merge as in the training",
}


def graph_inputs(hits: Collection) -> dict[str, np.ndarray]:
    """What a centrality model takes: three values and an event index per hit, and the counts."""
    columns = {name: hits.column(name, np.float32) for name in HIT_FIELDS}
    return columns | {"event": hits.event_index, "n_hits": hits.counts}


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
    `percentile`, unless the model has a cross-section.
    """

    model_task = "CentralityEstimator"

    hits: str = reads("ETofHit", *HIT_FIELDS, optional=["strip", "size"])
    centrality: str = writes(
        "Centrality",
        per_event=True,
        b="float32",
        b_low="float32",
        b_high="float32",
        percentile="float32",
    )
    geometry: Path | None = parameter(None, "TOML file of the wall, to compare with the model's")

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        trained = self.loaded.card.details["hit_tags"]
        configured: dict[str, Any] = (
            {"geometry": load_wall(self.geometry).hash} if self.geometry else {}
        )
        hits = inputs[self.hits]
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
                    f"the hits have {key} = {value}, but {self.model} was trained with "
                    f"{key} = {trained[key]}",
                    _TAG_REMEDIES[key],
                )
        return self.outputs()

    def check(self, sample: Chunk) -> None:
        self._judge(sample[self.hits])

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        estimates = self._estimate(chunk[self.hits])
        chunk.count("events without an estimate", np.isnan(estimates["b"]).sum())
        return {self.centrality: estimates}

    def predict(self, hits: Any) -> dict[str, Any]:
        """From columns `time`, `x` and `y`. Flat columns are one event, and give single values;
        a list per event gives arrays."""
        rows = as_collection(hits, [*HIT_FIELDS, *{"strip"} & set(column_names(hits))])
        if rows.per_event:
            _require_one_event(hits, rows)
        events = Collection(rows.columns, [0, len(rows)]) if rows.per_event else rows
        if events.n_events > 1:
            self._judge(events.slice(0, min(events.n_events, SAMPLE_EVENTS)))
        estimates = self._estimate(events)
        return (
            {name: values[0] for name, values in estimates.items()} if rows.per_event else estimates
        )

    @cached_property
    def _trained_wall(self) -> Wall:
        return Wall.model_validate(self.loaded.card.details["wall"])

    def _judge(self, hits: Collection) -> None:
        if self.check_inputs:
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

    def _estimate(self, hits: Collection) -> dict[str, np.ndarray]:
        step = max(_HITS_PER_CALL * hits.n_events // max(len(hits), 1), 1)
        calls = [
            self.loaded.run(graph_inputs(hits.slice(start, min(start + step, hits.n_events))))
            for start in range(0, max(hits.n_events, 1), step)
        ]
        return {name: np.concatenate([call[name] for call in calls]) for name in calls[0]}

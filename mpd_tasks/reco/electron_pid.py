"""Electron identification of tracks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpd_tasks.reco.dedx_bands import check_scale
from mpd_tasks.track_fields import ECAL_FIELDS, PAPER_INPUTS
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.models.card import FEWEST_TO_JUDGE, refusal
from recochain.models.columns import as_collection, row_aligned
from recochain.models.estimator import Estimator
from recochain.parameters import parameter
from recochain.schema import Need, Schema, Schemas
from recochain.task import reads, writes

# Onnxruntime is fastest while a call's activations stay in the processor's cache.
_TRACKS_PER_CALL = 2048
_SAMPLE_TRACKS = 20_000
_SURE_SCORE = 0.9
_E_OVER_P_TOLERANCE = 0.15


class ElectronPID(Estimator):
    """Gives each track a score from 0 to 1, and selects those at or above a threshold.

    The model says which fields are read. NaN is a missing measurement, which is normal. A track
    without a momentum, or with an infinite value, gets NaN and is not selected.
    """

    model_task = "ElectronPID"

    tracks: str = reads("Track", optional=list(PAPER_INPUTS))
    electrons: str = writes("Electron", score="float32", selected="bool")
    threshold: float = parameter(0.5, "lowest score that is selected", ge=0, le=1)

    def inputs(self) -> dict[str, Need]:
        return {self.tracks: Need(tuple(self.loaded.card.inputs))}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        trained = self.loaded.card.details["track_tags"].get("ecal_match")
        found = inputs[self.tracks].tags.get("ecal_match", trained)
        if self.check_inputs and trained not in (None, found):
            raise refusal(
                f"the ECal match is '{found}', but {self.model} was trained with '{trained}'",
                f"use --set MiniDst.ecal_match={trained}",
            )
        return self.outputs()

    def check(self, sample: Chunk) -> None:
        self._judge(sample[self.tracks])

    def exec(self, chunk: Chunk) -> dict[str, Collection]:
        tracks = chunk[self.tracks]
        results = self._identify(tracks)
        chunk.count("tracks", len(tracks))
        for name in filter(tracks.__contains__, ("beta_tof", "e_over_p")):
            chunk.count(f"tracks with {name}", np.isfinite(tracks[name]).sum())
        chunk.count("tracks selected", results["selected"].sum())
        if unscored := np.isnan(results["score"]).sum():
            chunk.count("tracks without a score", unscored)
        return {self.electrons: Collection(results, tracks.offsets)}

    def predict(self, tracks: Any) -> dict[str, Any]:
        """`score` and `selected` from named columns, flat or with a list per event."""
        rows = as_collection(tracks, list(self.loaded.card.inputs))
        self._judge(rows)
        return row_aligned(rows, self._identify(rows))

    def _identify(self, tracks: Collection) -> dict[str, np.ndarray]:
        score = self._score(tracks.columns)
        return {"score": score, "selected": score >= self.threshold}

    def _score(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        inputs = {name: np.asarray(columns[name], np.float32) for name in self.loaded.card.inputs}
        calls = [
            self.loaded.run({n: v[start : start + _TRACKS_PER_CALL] for n, v in inputs.items()})
            for start in range(0, max(len(inputs["p"]), 1), _TRACKS_PER_CALL)
        ]
        return np.concatenate([call["score"] for call in calls])

    def _judge(self, tracks: Collection) -> None:
        if not self.check_inputs:
            return
        card = self.loaded.card
        sample = {name: tracks[name][:_SAMPLE_TRACKS] for name in card.inputs}
        for name, trained in card.inputs.items():
            trained.check(name, sample[name])
        if "dedx" in sample:
            check_scale(sample["p"], sample["dedx"], card.details["dedx_bands"])
        if trained_peak := card.details["electron_e_over_p"]:
            self._check_energy_scale(sample, trained_peak)

    def _check_energy_scale(self, sample: Mapping[str, np.ndarray], trained_peak: float) -> None:
        """Electrons that are found without the ECal must show the same E/p as in training."""
        blind = {**sample, **dict.fromkeys(ECAL_FIELDS, np.full(len(sample["p"]), np.nan))}
        peak = sample["e_over_p"][(self._score(blind) > _SURE_SCORE) & (sample["e_over_p"] > 0)]
        # Among hadrons alone, the few that score high are mistakes, and say nothing.
        if len(peak) < max(FEWEST_TO_JUDGE, 0.01 * len(sample["p"])):
            return
        if abs(np.median(peak) / trained_peak - 1) > _E_OVER_P_TOLERANCE:
            raise refusal(
                f"electrons have e_over_p = {np.median(peak):.3g}, against {trained_peak:.3g} in "
                "training",
                "correct the energy scale (MiniDst.ecal_scale), or train on this production",
            )

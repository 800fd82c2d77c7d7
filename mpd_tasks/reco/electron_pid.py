"""Electron identification by a trained model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from mpd_tasks.reco.scales import Scales
from mpd_tasks.reco.selection import Block, scores
from mpd_tasks.reco.selector import Selector
from mpd_tasks.reco.tables import Tables
from mpd_tasks.reco.track_columns import Columns, TrackColumns
from mpd_tasks.reco.working_points import (
    DEFAULT_PURITY,
    UNKNOWN,
    Curve,
    WorkingPoint,
    electron_fractions,
    in_words,
)
from mpd_tasks.track_fields import ECAL_FIELDS
from recochain.errors import ConfigurationError, refusal
from recochain.models.card import FEWEST_TO_JUDGE, Ranges
from recochain.models.estimator import Estimator
from recochain.models.model import Graph
from recochain.parameters import parameter
from recochain.schema import Schema, Schemas

Fraction = Annotated[float, Field(gt=0, lt=1)]
_SURE_SCORE = 0.9
_NEAR_IN_DEDX = 0.2
_E_OVER_P_TOLERANCE = 0.15


class ElectronPID(Estimator, Selector):
    """Gives each track the probability that it is an electron, and selects at a working point.

    The model says which fields are read. NaN is a missing measurement, which is normal. A track
    without a momentum, or with an infinite value, gets NaN and is not selected.
    """

    model_task = "ElectronPID"

    purity: Fraction | None = parameter(None, "purity to select at; 0.99 if nothing is asked for")
    efficiency: float | None = parameter(None, "efficiency to select at", gt=0, le=1)
    threshold: float | None = parameter(None, "lowest score to select, at any p")
    electron_fraction: Fraction | tuple[Fraction, ...] | None = parameter(
        None, "among your tracks, overall or in each momentum interval; by default the card's"
    )

    @model_validator(mode="after")
    def _asks_for_one_thing(self) -> Self:
        if sum(v is not None for v in (self.purity, self.efficiency, self.threshold)) > 1:
            raise ValueError("give one of purity, efficiency and threshold")
        if self.electron_fraction and (self.efficiency, self.threshold) != (None, None):
            raise ValueError("electron_fraction matters only for a purity; leave it out")
        return self

    @property
    def graph(self) -> Graph:
        return self.loaded

    @cached_property
    def meaning(self) -> TrackColumns:
        return TrackColumns(**self.loaded.card.details["columns"])

    @cached_property
    def tables(self) -> Tables:
        return Tables.of(self.loaded)

    @property
    def is_imported(self) -> bool:
        return "working_point" not in self.loaded.card.details

    @property
    def request(self) -> str:
        return in_words(self.purity, self.efficiency, self.threshold)

    @cached_property
    def working_point(self) -> WorkingPoint:
        card = self.loaded.card
        if self.threshold is not None:
            return WorkingPoint.fixed(self.threshold)
        if curves := self.tables.curves:
            trained = card.training["electron_fraction"]
            return self.requested_point(card.details["intervals"], curves, trained)
        if self.purity or self.efficiency or self.electron_fraction:
            why = "imported, and takes a threshold" if self.is_imported else "a fixed set of cuts"
            raise ConfigurationError(f"{self.model} is {why}; it cannot select at {self.request}")
        return (
            WorkingPoint(UNKNOWN, (0, np.inf), [None])
            if self.is_imported
            else WorkingPoint.fixed(1)
        )

    def requested_point(
        self, edges: Sequence[float], curves: Sequence[Curve], fraction: float
    ) -> WorkingPoint:
        """From curves that were measured on tracks with this electron fraction."""
        if self.efficiency:
            return WorkingPoint.for_efficiency(self.efficiency, edges, curves)
        fractions = electron_fractions(curves, fraction, self.electron_fraction)
        return WorkingPoint.for_purity(self.purity or DEFAULT_PURITY, edges, curves, fractions)

    @property
    def momentum(self) -> str | None:
        return None if self.is_imported else self.meaning.momentum

    @property
    def indispensable(self) -> Sequence[str]:
        always = self.loaded.card.details.get("always_measured", ())
        # A track cut and the momentum already bar a track that lacks them.
        barring = {*self.meaning.cuts, self.meaning.momentum}
        return [name for name in always if name not in barring and self.threshold is None]

    def scoring_only(self) -> "ElectronPID":
        """Without the request, which the model itself may have no curves for."""
        return self.replace(purity=None, efficiency=None, electron_fraction=None)

    def conditions(self) -> dict[str, object]:
        return super().conditions() | {"thresholds": self.working_point.thresholds}

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self.working_point  # noqa: B018  (a request that cannot be met is refused before the run)
        self.require_same_matching(inputs[self.tracks])
        return super().connect(inputs)

    def require_same_matching(self, tracks: Schema) -> None:
        trained = self.loaded.card.details.get("track_tags", {}).get("ecal_match")
        found = tracks.tags.get("ecal_match", trained)
        if self.check_inputs and trained not in (None, found):
            raise refusal(
                f"the ECal match is '{found}', but {self.model} was trained with '{trained}'",
                f"use --set MiniDst.ecal_match={trained}",
            )

    def looks_usual(self, block: Block) -> bool:
        names = tuple(block.columns)
        if names not in self._ranges:
            self._ranges[names] = Ranges([self.loaded.card.inputs.get(name) for name in names])
        return self._ranges[names].hold(block.table)

    def check_ranges(self, sample: Columns) -> None:
        for name, trained in self.loaded.card.inputs.items():
            if trained:
                trained.check(name, sample[name])

    def check_scales(self, sample: Columns) -> None:
        self._scales.check(sample)
        if trained_peak := self.loaded.card.details.get("scales", {}).get("e_over_p"):
            self._check_energy_scale(sample, trained_peak)

    @cached_property
    def _ranges(self) -> dict[tuple[str, ...], Ranges]:
        return {}

    @cached_property
    def _scales(self) -> Scales:
        return Scales(self.tables.bands, self.meaning)

    def _check_energy_scale(self, sample: Columns, trained_peak: float) -> None:
        """Electrons that are found without the ECal must show the same E/p as in training."""
        name = self.meaning.roles["e_over_p"]
        values, fraction = sample[name], self.loaded.card.training["electron_fraction"]
        possible = values > 0
        if usual_dedx := self.loaded.card.details["scales"].get("dedx"):
            # Most hadrons are far from the band, and need not be scored again.
            possible &= abs(sample[self.meaning.roles["dedx"]] / usual_dedx - 1) < _NEAR_IN_DEDX
        if np.count_nonzero(possible) < FEWEST_TO_JUDGE:
            return
        blind = {column: each[possible] for column, each in sample.items()}
        blind |= dict.fromkeys(self.meaning.of_roles(ECAL_FIELDS), blind[name] * np.nan)
        peak = values[possible][scores(self.graph, blind) > _SURE_SCORE]
        # Among hadrons alone, the few that score high are mistakes, and say nothing.
        if len(peak) < max(FEWEST_TO_JUDGE, (1 - _SURE_SCORE) * fraction * len(values)):
            return
        if abs(np.median(peak) / trained_peak - 1) > _E_OVER_P_TOLERANCE:
            raise refusal(
                f"electrons have {name} = {np.median(peak):.3g}, against {trained_peak:.3g} in "
                "training",
                "correct the energy scale (MiniDst.ecal_scale), or train on this production",
            )

"""Electron identification by one-dimensional cuts."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mpd_tasks.graphs.cuts import Windows, cuts_graph
from mpd_tasks.reco.bands import Bands
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.scales import Scales
from mpd_tasks.reco.selector import Selector
from mpd_tasks.reco.track_columns import Columns, TrackColumns, roles_among
from mpd_tasks.reco.working_points import WorkingPoint
from mpd_tasks.track_fields import PAPER_INPUTS
from recochain.descriptions import bundled, load_description
from recochain.errors import refusal
from recochain.models.card import FEWEST_TO_JUDGE
from recochain.models.model import Graph, names_a_model
from recochain.parameters import parameter

_LARGEST_RATIO = 4


class CutBasedPID(Windows, Selector):
    """Selects tracks that lie on the electrons' bands, and off the pions' in dE/dx.

    The score is 1 or 0. A track that one of the detectors did not measure fails.
    """

    bands: Path | None = parameter(
        None, "TOML file, or a model for the bands of its training; by default nominal ones"
    )

    @cached_property
    def described(self) -> tuple[Bands, TrackColumns]:
        if self.bands and names_a_model(self.bands):
            trained = ElectronPID(model=self.bands)
            return trained.tables.bands, trained.meaning.changed(cuts={})
        bands = load_description(Bands, self.bands or bundled("mpd_bands.toml"))
        return bands, TrackColumns(roles=roles_among(PAPER_INPUTS))

    @cached_property
    def graph(self) -> Graph:
        return Graph(cuts_graph(self, *self.described).SerializeToString())

    @cached_property
    def meaning(self) -> TrackColumns:
        return self.described[1].within(self.graph.inputs)

    @cached_property
    def working_point(self) -> WorkingPoint:
        return WorkingPoint.fixed(1)

    def conditions(self) -> dict[str, Any]:
        return {"bands": self.graph.hash}

    def check_ranges(self, sample: Columns) -> None:
        bands, meaning = self.described[0], self.meaning
        p, electrons = sample[meaning.momentum], bands.dedx["electron"]
        _require_near(meaning.momentum, p, electrons.p)
        for role, (band, _) in self.electron_windows(bands).items():
            _require_near(meaning.roles[role], sample[meaning.roles[role]], band.centre)

    def check_scales(self, sample: Columns) -> None:
        self._scales.check(sample)

    @cached_property
    def _scales(self) -> Scales:
        return Scales(self.described[0], self.meaning)


def _require_near(name: str, values: np.ndarray, expected: list[float]) -> None:
    """In the right unit, some tracks of any mix come near the electrons."""
    measured = values[np.isfinite(values) & (values > 0)]
    low, high = min(expected) / _LARGEST_RATIO, max(expected) * _LARGEST_RATIO
    if len(measured) >= FEWEST_TO_JUDGE and np.mean((low < measured) & (measured < high)) < 0.02:
        raise refusal(
            f"{name} has the median {np.median(measured):.4g}, and the electrons' band "
            f"{min(expected):.4g} to {max(expected):.4g}",
            "convert it to that unit, or fit bands with `recochain train eid --kind cuts`",
        )

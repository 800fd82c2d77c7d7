"""Fits a calibration to digis, and writes it."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cee_tasks.calibration.dead import find_dead
from cee_tasks.calibration.edge import require_fast_beam
from cee_tasks.calibration.links import find_links
from cee_tasks.calibration.positions import position_offsets
from cee_tasks.calibration.sample import RawHitBuilder, read_sample
from cee_tasks.calibration.strays import find_strays
from cee_tasks.calibration.times import time_offsets
from cee_tasks.reco.calibration import Calibration, format_calibration, load_calibration
from recochain.engine.options import RunOptions
from recochain.errors import InputError
from recochain.io.atomic import check_output, published
from recochain.io.root_source import as_source
from recochain.parameters import parameter


class CalibrationOptions(RunOptions):
    beam_energy: float | None = parameter(
        None, "kinetic energy per nucleon, GeV; by default Event.beam_energy, or 0.5", gt=0, lt=200
    )
    geometry: Path | None = parameter(None, "TOML file of the wall; by default the bundled eTOF")
    check_inputs: bool = parameter(True, "refuse digis that were made with another geometry")
    overwrite: bool = parameter(False, "replace an existing file")


@dataclass(frozen=True)
class Fit:
    """The calibration as it was written, and how much evidence it rests on."""

    calibration: Calibration
    events: int
    hits: int
    links: int
    pions: int
    edge_width: float
    strays: int

    def __str__(self) -> str:
        delays, dead = self.calibration.delays, self.calibration.dead_channels
        left_out = f" {self.strays:,} hits with absurd times are left out." if self.strays else ""
        return (
            f"From {self.hits:,} hits in {self.events:,} events: delays of {delays.min():.2f} to "
            f"{delays.max():.2f} ns, and {len(dead):,} of {len(delays):,} channels dead. Clusters "
            f"link {self.links:,} pairs of strips. The leading edge has {self.pions:,} hits and "
            f"a width of {self.edge_width:.2f} ns.{left_out}"
        )


def calibrate_cee(inputs: Any, output: str | os.PathLike[str], **options: Any) -> Fit:
    """Find the channel delays and the dead channels in digis, and write a parameter file.

    The options are `beam_energy`, `geometry`, `check_inputs`, `workers`, `events`, `chunk`,
    `progress` and `overwrite`.
    """
    chosen, path = CalibrationOptions(**options), Path(output).expanduser()
    builder = RawHitBuilder(geometry=chosen.geometry, check_inputs=chosen.check_inputs)
    with closing(as_source(inputs)) as source:
        check_output(path, chosen.overwrite, [*source.paths(), str(chosen.geometry or "")])
        if source.schema(builder.digis) is None and source.schema("ETofPoint") is not None:
            raise InputError("the input has points and no digis; make them with `run cee-digi`")
        sample = read_sample(source, builder, chosen.beam_energy, **chosen.for_run())
    require_fast_beam(sample.beam_energy)
    wall, dead = sample.wall, find_dead(sample)
    live = ~(dead[0::2] | dead[1::2])
    hits = sample.hits.where(live[sample.hits["strip"]])
    if (strays := find_strays(hits, wall)).any():
        hits = hits.where(~strays)
    links = find_links(hits, live, wall)
    shifts = position_offsets(hits, links.shift, wall)
    hits = hits.with_columns({**hits.columns, "shift": hits["shift"] - shifts[hits["strip"]]})
    times, edge = time_offsets(hits, links.time, wall, sample.beam_energy)
    delays = times[:, None] + np.outer(shifts / wall.strip.signal_speed, [1, -1])
    # Nothing measures these. A typical value keeps the list easy to read and to plot.
    delays[~live] = np.median(delays[live])
    with published(path, chosen.overwrite) as temporary:
        temporary.write_text(format_calibration(wall, delays.ravel(), dead, sample.origin))
    written = load_calibration(path.absolute(), wall)
    n_links = len(links.time.values)
    evidence = hits.n_events, len(hits), n_links, round(edge.pions), edge.width
    return Fit(written, *evidence, int(strays.sum()))

"""Warnings for the electron report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.reco.electron_pid import ElectronPID
from mpd_tasks.reco.track_columns import TrackColumns
from mpd_tasks.reco.working_points import span
from recochain.errors import InputError
from recochain.schema import Schema

_OVERTRAINED = 0.01
_FRACTION_TOLERANCE = 1.25


def doubts_about(
    name: str,
    pid: ElectronPID,
    figures: Mapping[str, Any],
    schema: Schema,
    tracks: Labelled,
    meaning: TrackColumns,
) -> list[str]:
    """What would stop a run is only reported here, since the truth shows the damage."""
    doubts = []
    try:
        pid.require_same_matching(schema)
        pid.scoring_only().require_plausible(tracks.columns)
    except InputError as refusal:
        doubts.append(f"A run of {name} would stop on these tracks: {refusal}")
    if figures["unscored"]:
        doubts.append(
            f"{name} gives no score to {figures['unscored']:,} tracks, which count as rejected. If "
            "it was trained with a mark for missing values, import it with --missing."
        )
    if pid.is_imported:
        empty = [span(*row["p"]) for row in figures["intervals"] if row["efficiency"] == 0]
        if empty and pid.threshold is None:
            doubts.append(
                f"These tracks do not support {pid.request} for {name} at {', '.join(empty)}."
            )
        return [
            *doubts,
            f"{name} is imported, so make sure that it was not trained on these tracks.",
        ]
    if pid.meaning.weight not in (None, "weight") and meaning.weight is None:
        doubts.append(
            f"{name} was trained with the weights {pid.meaning.weight}, and these tracks have none."
        )
    if (own := pid.meaning.within(tracks.columns)).cuts != meaning.cuts:
        doubts.append(
            f"{name} has other track cuts ({own.stated_cuts()}) than these figures, and the tracks "
            "that they reject count against it."
        )
    if gaps := pid.working_point.inner_gaps():
        doubts.append(f"{name} leaves some momenta empty: {pid.working_point.explain(*gaps)}.")
    for kind, value in figures.get("ks_p_values", {}).items():
        if value < _OVERTRAINED:
            doubts.append(
                f"The scores of {name} for {kind} differ from those of its training (KS p = "
                f"{value:.2g}): it is overtrained, or these tracks are of another kind."
            )
    fraction, trained = tracks.electron_fraction, pid.loaded.card.training["electron_fraction"]
    is_other_mix = abs(np.log(fraction / trained)) > np.log(_FRACTION_TOLERANCE)
    if is_other_mix and "purity" in pid.working_point.request and pid.electron_fraction is None:
        doubts.append(
            f"Electrons are {100 * fraction:.3g}% of these tracks, and {name} expects "
            f"{100 * trained:.3g}%; use --set ElectronPID.electron_fraction={fraction:.3g}."
        )
    return doubts

"""The parts of an electron model's card that are measured with the finished model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from mpd_tasks.evaluation.labelled import Labelled
from mpd_tasks.evaluation.statistics import (
    Ranked,
    kolmogorov_smirnov,
    performance,
    score_histograms,
)
from mpd_tasks.reco.tables import Tables
from mpd_tasks.reco.working_points import DEFAULT_PURITY, Curve, WorkingPoint, span
from recochain.models.card import Card


def default_point(edges: Sequence[float], curves: Sequence[Curve]) -> WorkingPoint:
    if not curves:
        return WorkingPoint.fixed(1)
    fractions = [curve.electron_fraction for curve in curves]
    return WorkingPoint.for_purity(DEFAULT_PURITY, edges, curves, fractions)


def describe_point(point: WorkingPoint, curves: Sequence[Curve]) -> dict[str, Any]:
    intervals = []
    for ends, curve, threshold in zip(
        pairwise(point.edges), curves, point.thresholds, strict=False
    ):
        row = {"p": ends, "electron_fraction": curve.electron_fraction, "threshold": threshold}
        if threshold is None:
            row["note"] = f"nothing is selected, as {point.explain(ends)}"
        else:
            index = curve.thresholds.index(threshold)
            purity = curve.purity(curve.hadron_efficiency, curve.electron_fraction)[index]
            row["validation"] = {"efficiency": curve.efficiency[index], "purity": round(purity, 5)}
        intervals.append(row)
    gaps = point.inner_gaps()
    return {
        "request": point.request,
        "intervals": intervals,
        "knots": {"p": point.knots[0].tolist(), "threshold": point.knots[1].tolist()},
        "limit": point.explain(*gaps) if gaps else None,
    }


def tested(
    score: np.ndarray, tracks: Labelled, point: WorkingPoint, tables: Tables
) -> dict[str, Any]:
    found = {"auc": Ranked(score, tracks).auc()}
    found |= performance(score >= point.threshold_at(tracks.p), tracks)
    if not tables.training_scores:
        return found
    histograms = score_histograms(score, tracks)
    return found | {"ks_p_values": kolmogorov_smirnov(tables.training_scores, histograms)}


def in_words(card: Card) -> list[str]:
    """What a user should know of a new model."""
    test = card.metrics["test"]
    columns, point = card.details["columns"], card.details["working_point"]
    lines = [f"Inputs: {', '.join(card.inputs)}."]
    if marks := [f"{n} = {v:g}" for n, values in columns["missing"].items() for v in values]:
        lines.append(f"Taken as missing: {', '.join(marks)}.")
    if columns["weight"]:
        lines.append(f"Weighted by the column {columns['weight']}.")
    lines += [f"Left out {n:,} tracks {why}." for why, n in card.training["left_out"].items() if n]
    lines.append(
        f"Electrons are {100 * card.training['electron_fraction']:.3g}% of the tracks, and "
        "purities hold for that mix."
    )
    if point["intervals"]:
        low, *_, high = card.details["intervals"]
        lines.append(f"Working points cover {span(low, high)}, and nothing is selected beyond.")
    asked = f" asked for {point['request']}," if point["intervals"] else ""
    outcome = (
        f"efficiency {test['efficiency']:.1%} and purity {test['purity']:.2%}"
        if test["efficiency"]
        else "no electron is selected"
    )
    lines.append(f"On {test['tracks']:,} test tracks: AUC {test['auc']:.5f};{asked} {outcome}.")
    if point["limit"]:
        lines.append(
            f"Note: {point['limit']}, so nothing is selected there. Train on more events, or ask "
            "ElectronPID for a lower purity or for an efficiency."
        )
    return lines

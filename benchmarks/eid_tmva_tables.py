"""Compares classifiers in each momentum interval. Nothing here chooses by the test tracks."""

from itertools import pairwise

import numpy as np

from mpd_tasks.evaluation.curves import measure_curves
from mpd_tasks.evaluation.labelled import INTERVALS
from mpd_tasks.evaluation.statistics import Ranked, performance
from mpd_tasks.reco.working_points import WorkingPoint

PURITY = 0.99
LABELS = [*(f"{low:g}-{high:g}" for low, high in pairwise(INTERVALS)), "all"]
FIXED_EFFICIENCIES = (0.7, 0.9)
REPLICAS = 200


def print_table(title, header, rows):
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def merit(score, tracks):
    """The efficiency, averaged over purities about 99%. At one purity, one heavy hadron decides."""
    ranked = Ranked(score, tracks)
    return np.mean([ranked.efficiency_at(1 - c) for c in np.geomspace(0.005, 0.04, 7)])


def selected(scores, sets):
    """Test tracks above thresholds from validation, which are flat within each interval."""
    curves = measure_curves(scores["validation"], sets["validation"], INTERVALS)
    fractions = [curve.electron_fraction for curve in curves]
    point = WorkingPoint.for_purity(PURITY, INTERVALS, curves, fractions)
    found = np.zeros(len(sets["test"]), bool)
    for rows, threshold in zip(sets["test"].in_intervals(INTERVALS), point.thresholds, strict=True):
        if threshold is not None:
            found[rows] = scores["test"][rows] >= threshold
    return found


class Ordered:
    """One interval's test tracks by falling score, under any resampling of the events."""

    def __init__(self, score, tracks, rows):
        rows = rows[np.argsort(-score[rows], kind="stable")]
        # What follows the last electron cannot matter.
        rows = rows[: np.flatnonzero(tracks.electron[rows])[-1] + 1]
        self.events = tracks.event_index[rows]
        self.electrons = tracks.weights[rows] * tracks.electron[rows]
        self.hadrons = tracks.weights[rows] - self.electrons

    def passing(self, efficiencies, times):
        """The weights of the electrons and of the hadrons that pass at each efficiency."""
        times = times[self.events]
        electrons, hadrons = (self.electrons * times).cumsum(), (self.hadrons * times).cumsum()
        last = np.searchsorted(electrons, np.minimum(efficiencies, 1) * electrons[-1])
        return electrons[last], hadrons[last]


def contaminations(score, tracks, efficiencies):
    """The hadrons' share of the selection, by [replica, interval, efficiency]. Replica 0 is the
    sample itself, and the others are the same for every classifier. The last interval is the sum.
    """
    parts = [Ordered(score, tracks, rows) for rows in tracks.in_intervals(INTERVALS)]
    rng, events = np.random.default_rng(0), tracks.event_index.max() + 1
    found = []
    for replica in range(REPLICAS + 1):
        times = rng.multinomial(events, np.full(events, 1 / events)) if replica else np.ones(events)
        sums = np.array([p.passing(e, times) for p, e in zip(parts, efficiencies, strict=True)])
        electrons, hadrons = np.concatenate([sums, sums.sum(0, keepdims=True)]).swapaxes(0, 1)
        found.append(hadrons / (electrons + hadrons))
    return np.array(found)


def compare(scores, sets, best, shipped):
    """`scores` has validation and test scores by classifier, `best` names TMVA's best among them,
    and `shipped` has what each ONNX model itself selects of the test tracks."""
    test = sets["test"]
    rows = test.in_intervals(INTERVALS)
    parts = [test.take(each) for each in rows]
    electrons = [part.weights[part.electron].sum() for part in parts]

    def with_mean(values):
        return [*values, float(np.average(values, weights=electrons))]

    def at_point(chosen):
        each = [performance(chosen[r], part) for r, part in zip(rows, parts, strict=True)]
        return [*each, performance(chosen, test)]

    found = {"working_point": {}, "efficiency_at_purity": {}, "auc": {}}
    for name, own in scores.items():
        ranked = [Ranked(own["test"][r], part) for r, part in zip(rows, parts, strict=True)]
        found["working_point"][name] = at_point(selected(own, sets))
        found["efficiency_at_purity"][name] = with_mean([r.efficiency_at(PURITY) for r in ranked])
        found["auc"][name] = with_mean([r.auc() for r in ranked])
    for name, chosen in shipped.items():
        found["working_point"][f"{name}, own thresholds"] = at_point(chosen)

    efficiencies = [(e, *FIXED_EFFICIENCIES) for e in found["efficiency_at_purity"][best][:-1]]
    shares = {name: contaminations(own["test"], test, efficiencies) for name, own in scores.items()}
    points = [f"the efficiency that {best} has at {PURITY:.0%} purity"]
    points += [f"{efficiency:.0%} efficiency" for efficiency in FIXED_EFFICIENCIES]
    found["contamination"] = {
        point: {
            "percent": {name: (100 * own[0, :, k]).tolist() for name, own in shares.items()},
            "ratios": {
                f"{name} / {other}": _ratios(shares[name][..., k], shares[other][..., k])
                for name in shipped
                for other in scores
                if other not in shipped
            },
        }
        for k, point in enumerate(points)
    }
    return found


def _ratios(ours, theirs):
    """Each with its central 68% interval, which is far from symmetric."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.where(ours == theirs, 1, ours / theirs)
    low, high = np.quantile(ratios[1:], [0.16, 0.84], axis=0, method="nearest")
    return np.transpose([ratios[0], low, high]).tolist()


def print_comparison(found):
    def table(title, figures, cell):
        rows = [[name, *map(cell, values)] for name, values in figures.items()]
        print_table(title, ["p, GeV/c", *LABELS], rows)

    def percent(key, digits):
        def cell(own):
            value, error = 100 * own[key], 100 * own[f"{key}_error"]
            return f"{value:.{digits}f} ± {error:.{digits}f}" if np.isfinite(value) else "none"

        return cell

    point = f"on test tracks, with thresholds for {PURITY:.0%} purity from validation"
    table(f"Efficiency (%) {point}", found["working_point"], percent("efficiency", 1))
    table(f"Purity (%) {point}", found["working_point"], percent("purity", 2))
    exact = f"Efficiency (%) at exactly {PURITY:.0%} purity in each interval of the test tracks"
    table(exact, found["efficiency_at_purity"], lambda value: f"{100 * value:.1f}")
    table("AUC; all is the mean, weighted by electrons", found["auc"], "{:.6f}".format)
    for point, figures in found["contamination"].items():
        table(f"Hadrons in the selection (%) at {point}", figures["percent"], "{:.3g}".format)
        title = "The same as ratios, with 68% intervals from a paired bootstrap over events"
        table(title, figures["ratios"], lambda ratio: "{:.2f} ({:.2f}-{:.2f})".format(*ratio))

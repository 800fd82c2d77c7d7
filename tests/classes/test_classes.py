"""Classes from made-up events, whose true b is known."""

import json
import pickle
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from recochain import CentralityClassifier, ConfigurationError, InputError, centrality_classes
from recochain.classes.glauber import Nucleus, collide
from recochain.classes.tables import load_tables
from support import EMPTY, SPLIT, UU, collect, write_tree

GOLD = ("--system", "Au+Au", "--sqrt-snn", 4.9)
CENTRED, STARTING = np.arange(601) - 0.5, np.arange(601.0)


def discs(n_events):
    """Two discs of radius 7.5 fm, 7.07 b, and a count that follows their overlap."""
    rng = np.random.default_rng(0)
    b = 15 * np.sqrt(rng.random(n_events))
    return b, rng.poisson(400 * (1 - b / 15) ** 1.8 * (1 + b / 15))


def write_histogram(values, edges=CENTRED, path="h.root", name="h"):
    counts = np.histogram(values, [-np.inf, *edges, np.inf])[0].astype(float)
    make = uproot.writing.identify
    axis = make.to_TAxis("xaxis", "", len(edges) - 1, edges[0], edges[-1])
    with uproot.recreate(path) as file:
        file[name] = make.to_TH1x(name, "", counts, len(values), 0, 0, 0, 0, counts, axis)
    return path


def metrics_of(folder="out"):
    return json.loads(Path(folder, "metrics.json").read_text())


def column(metrics, key, classes=None):
    return np.array([row[key] for row in metrics["classes"][:classes]])


def true_b(metrics, values, b, classes):
    ends = zip(column(metrics, "low", classes), column(metrics, "high", classes), strict=True)
    return [b[(values >= low) & (values < high)].mean() for low, high in ends]


@pytest.fixture(scope="module")
def triggered():
    """Glauber events with f = 0.8, mu = 0.8 and k = 2, and which of them a trigger keeps."""
    tables, rng = load_tables(), np.random.default_rng(0)
    gold = Nucleus(197, tables.nuclei["Au197"])
    events = collide(gold, gold, tables.nucleon_nucleon.at(4.9), 0)
    values = rng.negative_binomial(2 * (0.8 * events.npart + 0.2 * events.ncoll), 2 / 2.8)
    return events.b, values, rng.random(len(values)) > np.exp(-values / 6)


@pytest.mark.parametrize("method", ["slice", "glauber", "gamma"])
def test_lost_events_do_not_move_the_classes(cli, triggered, method):
    b, values, kept = triggered
    write_histogram(values[kept])
    printed = cli("classes", "h.root", "--histogram", "h", "--method", method, *GOLD, "-o", "out")
    metrics = metrics_of()
    assert kept.mean() < 0.9
    assert metrics["efficiency"] == pytest.approx(kept.mean(), abs=0.01)
    assert (metrics["normalisation"], metrics["cross_section_from"]) == ("glauber fit", "glauber")
    assert metrics["chi2_ndf"] < 3
    quantiles = np.quantile(values, np.arange(9, 1, -1) / 10)
    assert column(metrics, "low", 8) == pytest.approx(quantiles, abs=1.5)
    assert column(metrics, "mean_b", 7) == pytest.approx(true_b(metrics, values, b, 7), abs=0.15)
    recorded = [
        kept[(values >= r["low"]) & (values < r["high"])].mean() for r in metrics["classes"]
    ]
    assert column(metrics, "efficiency", 8) == pytest.approx(recorded[:8], abs=0.06)
    assert "under half of the events of" in metrics["warnings"][-1]
    assert f"{metrics['classes'][0]['npart']:.1f}" in printed
    assert Path("out/report.html").read_text().count("<img") == 2
    if method == "glauber":
        fitted = metrics["fit"]["parameters"]
        assert [fitted["f"], fitted["mu"]] == pytest.approx([0.8, 0.8], abs=0.03)
        assert fitted["k"] == pytest.approx(2, rel=0.25)


def test_chance_in_a_small_sample_is_not_taken_for_a_loss(triggered):
    sample = np.random.default_rng(0).choice(triggered[1], 900)
    options = {"histogram": "h", "system": "Au+Au", "sqrt_snn": 4.9}
    metrics = centrality_classes(write_histogram(sample), "out", **options)
    assert metrics["normalisation"] == "event count"
    assert "tells the share of lost events only within" in metrics["warnings"][0]


@pytest.mark.parametrize("known", ["efficiency", "anchor"])
def test_the_user_can_state_the_loss(known):
    b, values = discs(50_000)
    kept = values > 10
    stated = {"efficiency": kept.mean(), "anchor": (29.5, 100 * np.mean(values >= 30))}
    options = {known: stated[known], "method": "gamma", "cross_section": 7.07}
    metrics = centrality_classes(write_histogram(values[kept]), "out", histogram="h", **options)
    assert metrics["efficiency"] == pytest.approx(kept.mean())
    assert (metrics["cross_section_from"], metrics["classes"][0]["npart"]) == ("user", None)
    assert column(metrics, "mean_b", 7) == pytest.approx(true_b(metrics, values, b, 7), abs=0.1)


def test_a_cross_section_stretches_the_glauber_b_at_either_kind_of_energy():
    path = write_histogram(discs(5000)[1])
    options = {"histogram": "h", "system": "Au+Au", "efficiency": 1}
    plain = centrality_classes(path, "a", sqrt_snn=4.9, **options)
    system = plain["system"]
    wider = {"cross_section": 1.21 * plain["cross_section"], "sigma_nn": system["sigma_nn"]}
    # A momentum of 12 GeV/c.
    other = centrality_classes(path, "b", beam_energy=11.1, **wider, **options)
    assert other["system"]["sqrt_snn"] == pytest.approx(4.935, abs=0.001)
    assert column(other, "mean_b") == pytest.approx(1.1 * column(plain, "mean_b"))
    assert column(other, "npart") == pytest.approx(column(plain, "npart"))


def test_without_a_system_there_are_classes_but_no_b(caplog):
    metrics = centrality_classes(write_histogram(discs(5000)[1]), "out", histogram="h")
    assert column(metrics, "share") == pytest.approx(10, abs=1.5)
    assert (metrics["chi2_ndf"], metrics["classes"][0]["mean_b"]) == (None, None)
    assert "b is unknown" in caplog.text
    assert "taken as the whole cross-section" in Path("out/report.html").read_text()


def test_every_way_to_give_a_count_classifies_it_alike():
    b, values = discs(4000)
    tracks = {"p": ak.unflatten(np.ones(values.sum(), np.float32), values)}
    tree = write_tree("t.root", {"b": b, "refmult": values, "Tracks": tracks})
    halves = [write_histogram(values[i::2], STARTING, f"{i}.root") for i in (0, 1)]
    centrality_classes(halves, "starting", histogram="h", cross_section=7.07)
    metrics = centrality_classes(tree, "rows", observable="Tracks", cross_section=7.07)
    tasks = [
        CentralityClassifier(classes="rows"),
        CentralityClassifier(classes="rows/metrics.json", observable="nTracks", centrality="A"),
        CentralityClassifier(classes="starting", observable="refmult", centrality="B"),
    ]
    found = collect(pickle.loads(pickle.dumps(tasks)), tree, chunk=1500)
    index = found["CentralityClass"]["index"]
    assert np.bincount(index) / 40 == pytest.approx(column(metrics, "share"))
    true_means = [b[index == i].mean() for i in range(10)]
    assert column(metrics, "true_mean_b") == pytest.approx(true_means, rel=1e-5)
    ranks = [100 * (np.mean(values > v) + np.mean(values == v) / 2) for v in values]
    for name in ("CentralityClass", "A", "B"):
        assert np.array_equal(found[name]["index"], index)
        assert found[name]["percentile"] == pytest.approx(ranks, abs=1e-3)
        assert found[name]["mean_b"] == pytest.approx(column(metrics, "mean_b")[index], rel=1e-5)


def test_marks_for_missing_values_and_etof_hits_get_no_class(refused):
    values = discs(4000)[1]
    marked = write_tree("t.root", {"n": np.where(np.arange(4000) % 20, values, -999)})
    assert "missing value" in refused("classes", marked, "--observable", "n", "-o", "out")
    centrality_classes(write_tree("u.root", {"n": values}), "out", observable="n")
    found = CentralityClassifier(classes="out").predict([-999, 0])
    assert found["index"].tolist() == [-1, 9] and np.isnan(found["percentile"][0])
    with pytest.raises(InputError, match="not monotonic"):
        collect([CentralityClassifier(classes="out", observable="ETofPoint")], UU)


def test_a_falling_energy_in_a_tree(cli, refused):
    b, values = discs(20_000)
    energy = np.random.default_rng(1).normal(100 - values / 5, 2)
    energy[0] = np.nan
    write_tree("t.root", {"Event_b": b, "Event_energy": energy})
    command = ("classes", "t.root", "--observable", "Event.energy", "-o", "out")
    assert "by the true b, Event.energy falls with centrality" in refused(*command)
    cli(*command, "--falling", "--method", "gamma", "--cross-section", 7.07, "--edges", "0,5,20,50")
    metrics = metrics_of()
    assert column(metrics, "high") == pytest.approx(np.nanquantile(energy, [0.05, 0.2, 0.5]), 1e-3)
    # The overlap of discs has a cusp at b = 0, which the Gamma model takes for resolution.
    assert column(metrics, "mean_b") == pytest.approx(column(metrics, "true_mean_b"), abs=0.25)
    assert "1 events have no finite" in metrics["warnings"][0]
    found = CentralityClassifier(classes="out").predict([0, 50, 99, np.nan])
    assert found["index"].tolist() == [0, 1, -1, -1]
    assert np.isnan(found["mean_b"]).tolist() == [False, False, True, True]


def test_events_without_a_collision_are_counted_and_can_be_dropped():
    values = discs(2000)[1]
    tree = write_tree("t.root", {"n": values, "Event_collisions": np.arange(2000) % 4})
    kept = centrality_classes(tree, "kept", observable="n")
    dropped = centrality_classes(tree, "dropped", observable="n", drop_empty=True)
    assert "500 events had no collision" in kept["warnings"][0]
    assert (kept["events"], dropped["events"]) == (2000, 1500)


def test_overflow_counts_as_central_until_it_matters(refused):
    values = discs(20_000)[1]
    write_histogram(values, CENTRED[:351])
    command = ("classes", "h.root", "--histogram", "h", "-o", "out")
    assert "where the fit needs them" in refused(*command, "--method", "gamma")
    assert "a class edge lies among them" in refused(*command, "--edges", "0,0.5,10")
    metrics = centrality_classes("h.root", "out", histogram="h")
    assert metrics["classes"][0]["low"] == pytest.approx(np.quantile(values, 0.9), abs=1)
    assert "count as the most central" in metrics["warnings"][0]


def test_classes_beyond_the_recorded_events_are_left_out():
    path = write_histogram(discs(2000)[1])
    metrics = centrality_classes(path, "out", histogram="h", efficiency=0.75)
    assert metrics["classes"][-1]["percentiles"] == [70, 100]
    assert "edges from 80% are left out" in " ".join(metrics["warnings"])


def test_a_fit_that_misses_is_refused_or_marked(cli, refused):
    bump = np.random.default_rng(0).normal(200, 5, 4000)
    write_histogram(np.concatenate([discs(20_000)[1], bump]))
    command = ("classes", "h.root", "--histogram", "h", "--method", "gamma", "-o", "out")
    assert "the Gamma fit fails" in refused(*command)
    cli(*command, "--no-check-inputs")
    assert metrics_of()["chi2_ndf"] > 3
    assert "the Gamma fit fails" in Path("out/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--histogram hmul", "did you mean 'hMult'?"),
        ("--histogram pair", "is a TH2D"),
        ("--histogram empty", "is empty"),
        ("--histogram negative", "negative or NaN bins"),
        ("--histogram shares --method gamma", "a fit needs 500"),
        ("--histogram hMult --falling", "rises with centrality; leave out --falling"),
        ("--histogram hMult --falling --efficiency 0.9", "leave out --falling"),
        ("--histogram hMult --method gamma --fit-range 5:12", "fewer than 12 filled bins"),
        ("--histogram hMult --method glauber", "give --system"),
        ("--histogram hMult --method nbd", "'slice', 'glauber' or 'gamma'"),
        ("--histogram hMult --system Au+Au", "needs an energy"),
        ("--histogram hMult --system AuAu --sqrt-snn 5", "write it as Au+Au"),
        ("--histogram hMult --system d+Au --sqrt-snn 200", "too light"),
        ("--histogram hMult --system Au+Au --sqrt-snn 0.5", "give --sigma-nn"),
        ("--histogram hMult --cross-section 677", "give it in barn"),
        ("--histogram hMult --edges 10,5", "rising percentages"),
        ("--histogram hMult --anchor 900:50", "outside the values"),
        ("--histogram hMult --fit-range 20", "write it as LOW:HIGH"),
        ("--histogram hMult --observable n", "--histogram NAME, or --observable"),
    ],
)
def test_bad_histograms_and_options_are_refused(refused, arguments, cause):
    counts = np.histogram(discs(20_000)[1], CENTRED)[0].astype(float)
    spectra = {"hMult": counts, "empty": 0 * counts, "negative": counts - 1, "shares": counts / 2e4}
    with uproot.recreate("h.root") as file:
        file.update({name: (values, CENTRED) for name, values in spectra.items()})
        file["pair"] = np.histogram2d([1], [1])
    assert cause in refused("classes", "h.root", *arguments.split(), "-o", "out")


@pytest.mark.parametrize(
    ("path", "observable", "cause"),
    [
        *((UU, name, "peaks in mid-central") for name in ("ETofHit", "nETofDigi", "CeeeTOFPoint")),
        (UU, "MCTrack", "not monotonic in the true b"),
        (UU, "MCTrack.fPx", "has a list for each event"),
        (UU, "MCEventHeader", "MCEventHeader.FIELD"),
        (UU, "aliceTofHits", "no such collection"),
        (SPLIT, "MCEventHeader.fNPrim", "does not depend on the true b"),
        (EMPTY, "MCTrack", "has no events"),
    ],
)
def test_unfit_observables_are_refused(refused, path, observable, cause):
    assert cause in refused("classes", path, "--observable", observable, "-o", "out")


def test_a_sample_that_is_flat_in_b_is_refused():
    b = np.linspace(0, 12, 3000)
    with pytest.raises(InputError, match="not minimum bias"):
        centrality_classes(write_tree("t.root", {"b": b, "n": 13 - b}), "out", observable="n")


def test_the_task_refuses_classes_that_do_not_suit_its_input():
    values = discs(2000)[1]
    tree = write_tree("t.root", {"adc": 50 * values})
    centrality_classes(write_histogram(values), "out", histogram="h")
    with pytest.raises(ConfigurationError, match="come from a histogram"):
        collect([CentralityClassifier(classes="out")], tree)
    with pytest.raises(InputError, match="name the observable that they were made from"):
        collect([CentralityClassifier(classes="out", observable="adc")], tree)
    Path("out/metrics.json").write_text('{"format": 1, "mae": 0.5}')
    with pytest.raises(InputError, match="holds no centrality classes"):
        collect([CentralityClassifier(classes="out", observable="adc")], tree)

"""Other people's histograms, against their true b and their published edges."""

import numpy as np
import pytest
import uproot

from recochain import CentralityClassifier, InputError, centrality_classes

GOLD = {"system": "Au+Au", "sqrt_snn": 4.9}
# Multiplicity classes of 10% in hB_Mult.
TRUE_B = [3.153, 5.661, 7.337, 8.684, 9.842, 10.902, 11.873]
TRUE_WIDTH = [1.171, 0.757, 0.656, 0.618, 0.605, 0.625, 0.666]
STAR_EDGES = [296, 243, 201, 165, 135, 110, 88, 70, 55, 43, 32, 24, 18, 13, 9, 6]


@pytest.fixture
def cbm(public):
    return public / "centrality" / "cbm_urqmd_12agev_mult_vs_b.root"


def column(metrics, key, classes=None):
    return np.array([row[key] for row in metrics["classes"][:classes]])


def test_slicing_gives_the_published_borders(cbm):
    metrics = centrality_classes(cbm, "out", histogram="hMult", edges=[0, 5, 10, 20, 30, 40, 50])
    borders = [309.748, 260.170, 183.773, 127.792, 85.551, 54.175]
    assert column(metrics, "low") == pytest.approx(borders, abs=1e-3)
    found = CentralityClassifier(classes="out").predict(120)
    assert (found["index"], found["percentile"]) == (4, pytest.approx(31.647, abs=1e-3))


# The Gamma model's variance is proportional to its mean, which is too little in the periphery.
@pytest.mark.parametrize(("method", "narrowest"), [("glauber", 0.88), ("gamma", 0.6)])
@pytest.mark.parametrize("fit_range", [(None, None), (20, None)])
def test_fits_find_the_true_b(cbm, method, narrowest, fit_range):
    options = {"method": method, "fit_range": fit_range, **GOLD}
    metrics = centrality_classes(cbm, "out", histogram="hMult", **options)
    assert metrics["fit"]["range"][0] < 20
    assert metrics["chi2_ndf"] < 3
    assert metrics["warnings"] == []
    assert column(metrics, "mean_b", 7) == pytest.approx(TRUE_B, abs=0.15)
    ratios = column(metrics, "std_b", 7) / TRUE_WIDTH
    assert ratios[0] == pytest.approx(1, abs=0.03)
    assert narrowest < ratios.min() <= ratios.max() < 1.03


@pytest.mark.parametrize("method", ["glauber", "gamma"])
def test_fits_of_spectator_energy_find_the_true_b(cbm, method):
    options = {"method": method, "falling": True, "fit_range": (20, None), **GOLD}
    metrics = centrality_classes(cbm, "out", histogram="hE", **options)
    counts, *edges = uproot.open(cbm)["hB_E"].to_numpy()
    b, energy = ((axis[1:] + axis[:-1]) / 2 for axis in edges)
    for row in metrics["classes"][:7]:
        weights = counts[:, (energy >= row["low"]) & (energy < row["high"])].sum(axis=1)
        assert row["mean_b"] == pytest.approx(np.average(b, weights=weights), abs=0.2)


def test_spectator_energy_is_not_taken_for_a_multiplicity(cbm):
    with pytest.raises(InputError, match="hE falls with centrality; give --falling"):
        centrality_classes(cbm, "out", histogram="hE")


@pytest.mark.parametrize("method", ["glauber", "gamma"])
def test_real_data_that_lost_events_give_stars_edges(public, method):
    # The file names no system. With gold, its edges move by at most 1 from 20 to 200 GeV.
    star = public / "centrality" / "star_refmult_glauberfit.root"
    options = {"method": method, "edges": range(0, 81, 5), "system": "Au+Au", "sqrt_snn": 200}
    metrics = centrality_classes(star, "out", histogram="hRefMultCorr", **options)
    assert column(metrics, "low") == pytest.approx(STAR_EDGES, rel=0.1, abs=1)
    assert metrics["efficiency"] == pytest.approx(0.8402, abs=0.04)
    assert any("fit is imperfect" in warning for warning in metrics["warnings"])

import numpy as np
import pandas as pd
import pytest
import uproot

from mpd_tasks import MiniDst
from recochain import ConfigurationError, InputError, RootSource
from support import DATA, MINIDST, collect, write_tree


@pytest.fixture(scope="module")
def truth():
    return pd.read_csv(DATA / "sample_1.expected.csv.gz")


def read(source=MINIDST, chunk=None, **options):
    return collect(
        [], RootSource(source, readers=[MiniDst(**options)]), keep=["Track"], chunk=chunk
    )


@pytest.mark.parametrize("chunk", [None, 1])
def test_tracks_equal_mpdroots_getters(truth, chunk):
    tracks = read(chunk=chunk, ecal_match="stored")["Track"]
    has_vertex = truth.vtxZ != -999
    expected = {
        "p": truth.gPtot,
        "eta": truth.gEta,
        "phi": truth.gPhi,
        "n_hits": truth.nHits,
        "charge": truth.charge,
        "dedx": truth.dEdx,
        "chi2_fit": truth.chi2,
        "chi2_overflow": truth.chi2 == 65.535,
        "dca_x": truth.gDCAx.where(has_vertex),
        "dca_z": truth.gDCAz.where(has_vertex),
        "beta_tof": truth.tofBeta.where(truth.tofBeta > 0),
        "e_over_p": truth.ecalEnergy / 0.324 / truth.gPtot,
        "pdg": truth.mcPdg,
        "from_generator": truth.mcFromGenerator == 1,
    }
    assert tracks.event_index.tolist() == truth.entry.tolist()
    assert set(tracks.columns) == {*expected, "beta_ecal"}
    for name, values in expected.items():
        np.testing.assert_allclose(tracks[name], values, rtol=2e-6, atol=2e-6, err_msg=name)
    assert (~has_vertex).any()


def test_event_numbers_come_from_mcevent():
    header = read()["Event"]
    assert header["number"].tolist() == list(range(1, 101))
    assert set(header["run"]) == {1001}
    assert header["b"][0] == pytest.approx(13.994141)


def test_electrons_reach_the_ecal_at_the_speed_of_light_with_all_their_energy():
    tracks = read()["Track"]
    electrons = abs(tracks["pdg"]) == 11
    assert np.nanquantile(tracks["beta_ecal"][electrons], [0.16, 0.84]) == pytest.approx(
        1, abs=0.03
    )
    assert np.nanmedian(tracks["e_over_p"][electrons]) == pytest.approx(1, abs=0.03)


def test_geometric_matching_finds_the_true_clusters_and_depends_on_the_field():
    stored = read(ecal_match="stored")["Track"]["e_over_p"]
    assert np.mean((read()["Track"]["e_over_p"] == stored)[stored > 0]) > 0.96
    with pytest.raises(InputError, match="opposite field"):
        read(field=-0.5)
    with pytest.raises(ConfigurationError, match="field=5"):
        read(field=5)


def test_real_data_without_truth_or_stored_links_gets_the_same_ecal_values():
    tree = uproot.open(MINIDST)["MiniDst"]
    members = {
        "Track": [f"f{n}{axis}" for n in ("GMomentum", "Origin") for axis in "XYZ"] + ["fNHits"],
        "BECalCluster": ["fX", "fY", "fZ", "fTime", "fEnergy"],
    }
    columns = {g: {n: tree[f"{g}.{n}"].array() for n in names} for g, names in members.items()}
    real = read(write_tree("real.root", columns))["Track"]
    np.testing.assert_array_equal(real["e_over_p"], read()["Track"]["e_over_p"])
    assert "pdg" not in real

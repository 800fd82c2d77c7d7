import numpy as np
import pytest

from mpd_tasks import FullDst
from recochain import RootSource
from support import collect, write_tree

NAN = np.nan
VERTEX = {"X": [0.1, 0.0, -0.2], "Z": [10.0, 0.0, -20.0]}
TRACKS = {
    "fID": [[2, -1], [], [0]],
    "fPt": [[1.0, -0.3], [], [-2.0]],
    "fTheta": [[np.pi / 2, np.pi / 6], [], [np.pi / 2]],
    "fPhi": [[0.0, -4.0], [], [1.0]],
    "fNofHits": [[53, 20], [], [40]],
    "fdEdXTPC": [[4000.0, 0.0], [], [2800.0]],
    "fTofBeta": [[1.0, 0.5], [], [0.9]],
    "fTofFlag": [[6, 4], [], [2]],
    "fFirstPointX": [[0.0, 0.0], [], [0.0]],
    "fFirstPointY": [[0.0, 0.0], [], [0.0]],
    "fFirstPointZ": [[10.2, 9.5], [], [-20.1]],
}
RELATIVE = {"fDCAX": [[0.1, 0.2], [], [0.3]], "fDCAZ": [[0.2, -0.5], [], [-0.1]]}
POSITIONS = {"fDCAX": [[0.2, 0.3], [], [0.1]], "fDCAZ": [[10.2, 9.5], [], [-20.1]]}


def write_dst(dca):
    # The first track is an electron of 1 GeV/c, which turns left and has come 185 cm.
    radius = 1 / (0.00299792458 * 0.5)
    cluster = {
        "fX": radius * np.sin(185 / radius),
        "fY": radius * (1 - np.cos(185 / radius)),
        "fZ": 10.2,
        "fE": 0.324,
        "fTime": 185 / 29.9792458,
    }
    columns = {
        "MPDEvent.fGlobalTracks": TRACKS | dca,
        "MPDEvent": {f"PrimaryVertices{axis}": values for axis, values in VERTEX.items()},
        "TpcKalmanTrack": {"fChi2Vertex": [[1.0, 2.0], [], [3.0]], "fID": TRACKS["fID"]},
        "MCTrack": {"fPdgCode": [[22, -11, 11], [], [211]], "fMotherId": [[-1, 0, 0], [], [-1]]},
        "EmcCluster": {name: [[value], [], []] for name, value in cluster.items()},
    }
    return write_tree("dst.root", columns, "mpdsim")


@pytest.mark.parametrize(("dca", "chunk"), [(RELATIVE, None), (POSITIONS, 1)])
def test_both_conventions_for_the_dca_give_the_same_tracks(dca, chunk):
    tracks = collect([], write_dst(dca), keep=["Track"], chunk=chunk)["Track"]
    expected = {
        "p": [1, 0.6, 2],
        "eta": [0, 1.316958, 0],
        "phi": [0, 2 * np.pi - 4, 1],
        "charge": [-1, 1, 1],
        "n_hits": [53, 20, 40],
        "dedx": [4000, NAN, 2800],
        "beta_tof": [1, NAN, 0.9],
        "beta_ecal": [1, NAN, NAN],
        "e_over_p": [1, NAN, NAN],
        "dca_x": [0.1, 0.2, 0.3],
        "dca_z": [0.2, -0.5, -0.1],
        "chi2_vertex": [1, 2, 3],
        "pdg": [11, 0, 211],
        "from_generator": [False, False, True],
    }
    assert tracks.counts.tolist() == [2, 0, 1]
    assert set(tracks.columns) == set(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(tracks[name], values, atol=1e-5, err_msg=name)


def test_the_ecal_scale_is_an_option():
    source = RootSource(write_dst(RELATIVE), readers=[FullDst(ecal_scale=0.648)])
    assert collect([], source, keep=["Track"])["Track"]["e_over_p"][0] == pytest.approx(0.5)


def test_a_real_dst_of_muons(public):
    path = public / "fairroot" / "mpd_dst.root"
    events = collect([], path, keep=["Track", "TOFMatching", "Particle", "MPDEvent.fGlobalTracks"])
    tracks, matches, true = events["Track"], events["TOFMatching"], events["Particle"]
    assert (len(tracks), np.isfinite(tracks["beta_tof"]).sum()) == (82, 60)
    assert tracks["beta_tof"][matches["fKFTrackIndex"][0]] == pytest.approx(0.99766785)
    assert set(tracks["pdg"]) == {13}
    assert np.sum(tracks["charge"] == -1) == 81
    assert "e_over_p" not in tracks  # the file has hits in the ECal, but no clusters
    px, py, pz = (true[f"p{axis}"][events["MPDEvent.fGlobalTracks"]["fID"]] for axis in "xyz")
    assert np.median(abs(tracks["p"] / np.sqrt(px**2 + py**2 + pz**2) - 1)) < 0.04
    assert np.median(abs(tracks["phi"] - np.arctan2(py, px))) < 0.01
    assert np.median(abs(tracks["eta"] - np.arcsinh(pz / np.hypot(px, py)))) < 0.01
    assert abs(np.median(tracks["dca_z"])) < 0.05  # the vertex is at z = 1.38 cm

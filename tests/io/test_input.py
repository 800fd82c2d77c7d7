import io
import json
import shutil
import zipfile
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import recochain
from cee_tasks import Digitizer
from recochain import Chain, InputError, RootSource, Task, reads
from recochain.io.root.tree_leaf import TreeLeaf
from support import DATA, FIXTURES, SPLIT, UU, collect, one_point_each, write_tree


def per_event_sums(rows, field):
    return np.bincount(rows.event_index, rows[field].astype(float), rows.n_events)


@pytest.mark.parametrize("chunk", [None, 1, 64])
def test_split_file_equals_what_fairroot_wrote(chunk):
    truth = json.loads((DATA / "a_split.json").read_text())
    events = collect([], SPLIT, keep=["ETofPoint", "Particle"], chunk=chunk)
    assert events["ETofPoint"].counts.tolist() == truth["n_points"]
    assert events["Particle"].counts.tolist() == truth["n_tracks"]
    for ours, theirs in {"time": "fTime", "x": "fX", "y": "fY", "z": "fZ"}.items():
        sums = per_event_sums(events["ETofPoint"], ours)
        np.testing.assert_allclose(sums, truth[f"sum_f32_{theirs}"], rtol=1e-11)
    np.testing.assert_allclose(events["Event"]["b"], truth["fB"], rtol=1e-6)
    assert set(events["Event"]["run"]) == {truth["run_id"]}
    assert (events["Event"]["number"] - events["Event"]["entry"] == 1).all()


@pytest.mark.parametrize("chunk", [None, 3])
@pytest.mark.parametrize("name", ["vector.root:split", "vector.root:leaves", "rntuple.root"])
def test_layouts_that_root_wrote(name, chunk):
    events = collect([], f"{FIXTURES}/{name}", keep=["ETofPoint"], chunk=chunk)
    points = events["ETofPoint"].to_awkward()
    assert points["x"].tolist() == [[10 * event] * (event % 4) for event in range(10)]
    assert points["time"].tolist() == [[12, 13, 14][: event % 4] for event in range(10)]
    assert points["track"].tolist() == [[0, 1, 2][: event % 4] for event in range(10)]
    assert events["Event"]["b"].tolist() == [0.5 * event for event in range(10)]


POINTS = {"x": [[1.0, 2.0], []], "y": [[0.0, 0.0], []], "z": [[265.0] * 2, []]}
POINTS |= {"time": [[12.0, 13.0], []], "track": [[0, 1], []]}


@pytest.mark.parametrize(
    "columns",
    [
        POINTS,
        {"ETofPoint": POINTS},
        {"etofpoint": {name.upper(): values for name, values in POINTS.items()}},
        {f"ETofPoint_{name}": values for name, values in POINTS.items()},
    ],
)
@pytest.mark.parametrize("container", ["TTree", "RNTuple"])
def test_jagged_trees_need_no_mapping(columns, container):
    if container == "TTree":
        write_tree("in.root", columns)
    else:
        with uproot.recreate("in.root") as file:
            arrays = {
                n: ak.zip(v) if isinstance(v, dict) else ak.Array(v) for n, v in columns.items()
            }
            file.mkrntuple("tree", arrays)
    points = collect([], "in.root", keep=["ETofPoint"])["ETofPoint"].to_awkward()
    assert {name: points[name].tolist() for name in POINTS} == POINTS


def test_a_flat_tree_is_events_of_one_track():
    write_tree("in.root", {"p": [1.0, 2.0], "dEdx": [3.0, 4.0], "nHits": [50, 40], "own": [7, 8]})
    tracks = collect([], "in.root", keep=["Track"])["Track"].to_awkward()
    assert tracks[1].tolist() == [{"p": 2, "n_hits": 40, "dedx": 4, "own": 8}]


def test_mapping_names_branches_and_leaves():
    write_tree("in.root", {"Wall": {**POINTS, "tof": [[5.0, 6.0], []]}, "impact": [3.0, 4.0]})
    mapping = {"ETofPoint": "Wall", "ETofPoint.time": "tof", "Event.b": "impact"}
    events = collect([], RootSource("in.root", mapping=mapping), keep=["ETofPoint"])
    assert events["ETofPoint"]["time"].tolist() == [5, 6]
    assert events["Event"]["b"].tolist() == [3, 4]


def test_only_declared_leaves_are_read_and_any_leaf_can_be(monkeypatch):
    class Loss(Task):
        points: str = reads("ETofPoint", "fELoss")
        header: str = reads("MCEventHeader", "fNPrim")

        def exec(self, chunk):
            chunk.count("primaries", chunk[self.header]["fNPrim"].sum())

    seen, original = set(), TreeLeaf._read_block
    monkeypatch.setattr(TreeLeaf, "_read_block", lambda s, i: seen.add(s.name) or original(s, i))
    summary = Chain([Loss()]).run(SPLIT)
    assert {name for name in seen if "Header" not in name} == {"ETofPoint.fELoss"}
    truth = json.loads((DATA / "a_split.json").read_text())
    assert summary.tasks["Loss"].counters["primaries"] == sum(truth["n_tracks"])


def test_all_the_ways_to_name_files():
    for name in ("a_1.root", "a_2.root", "odd:name[1].root"):
        shutil.copy(SPLIT, name)
    Path("files.LIST").write_bytes(b"\xef\xbb\xbf# runs\r\na_1.root\r\n\r\n a_2.root \r\n")
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.write("a_1.root")
    once = collect([], SPLIT, keep=["ETofPoint"])
    for given, times in [
        ("a_*.root", 2),
        (["a_1.root", Path("a_2.root")], 2),
        ("files.LIST", 2),
        ("odd:name[1].root", 1),
        ({"a_1.root": "cbmsim"}, 1),
        (f"file://{Path.cwd()}/a_?.root", 2),
        ("zip://a_1.root::file://all.zip", 1),
        (io.BytesIO(SPLIT.read_bytes()), 1),
        (uproot.open("a_1.root:cbmsim"), 1),
    ]:
        events = collect([], given, keep=["ETofPoint"])
        assert events["ETofPoint"]["time"].tolist() == once["ETofPoint"]["time"].tolist() * times
        assert events["Event"]["uid"].tolist() == once["Event"]["uid"].tolist() * times


def test_friends_join_by_entry():
    Chain([Digitizer()]).run(SPLIT, "digi.root")
    events = collect([], RootSource(SPLIT, friends="digi.root"), keep=["ETofPoint", "ETofDigi"])
    digis, points = events["ETofDigi"], events["ETofPoint"]
    linked = points["time"][points.offsets[digis.event_index] + digis["point"]]
    delay = (digis["time"] - linked)[digis["point"] >= 0]
    assert -0.5 < delay.min() < delay.max() < 8.5


def test_a_friend_of_other_events_is_refused_despite_its_length():
    Chain([Digitizer()]).run(one_point_each("a.root", 5), "digi_a.root")
    with pytest.raises(InputError, match="holds other events"):
        Chain([]).run(RootSource(one_point_each("b.root", 5), friends="digi_a.root"))


def test_fields_of_different_lengths_are_refused():
    write_tree("in.root", POINTS | {"time": [[12.0], [13.0]]})
    with pytest.raises(InputError, match="differ in rows per event"):
        Chain([Digitizer()]).run("in.root")


def test_a_fraction_is_not_cut_to_an_integer():
    write_tree("in.root", POINTS | {"track": [[0.5, 1.0], []]})
    with pytest.raises(InputError, match=r"holds 0\.5"):
        Chain([Digitizer()]).run("in.root")


def test_files_with_different_spellings_chain():
    assert len(collect([Digitizer()], [SPLIT, UU])) == 2200


PUBLIC = {
    "fairroot_tutorial1_urqmd_mc": (2, {"MCTrack": 7167, "TutorialDetPoint": 3969}),
    "fairroot_tutorial1_pions_mc": (10, {"MCTrack": 12, "TutorialDetPoint": 20}),
    "fairroot_tutorial3_digi": (100, {"FairTestDetectorDigi": 3196}),
    "fairroot_tutorial3_hits": (100, {"FairTestDetectorHit": 3196}),
    "fairroot_tutorial3_digi_timebased": (101, {"FairTestDetectorSortedDigi": 3167}),
    "cbm_sts_much_mc": (10, {"MCTrack": 19640, "StsPoint": 21924, "MuchPoint": 8345}),
    "mpd_dst": (1, {"MCTrack": 468, "MPDEvent.fGlobalTracks": 82, "TOFHit": 86, "TOFMatching": 60}),
    "bmn_sim_no_points": (1, {"MCTrack": 1, "TOF400Point": 0}),
    "fairship_sim_no_points": (1, {"MCTrack": 30, "vetoPoint": 0}),
    "o2sim_Kine": (20, {"MCTrack": 10871}),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files_inspect_and_every_listed_field_reads(public, name):
    path = public / "fairroot" / f"{name}.root"
    found = recochain.inspect(path)
    n_events, rows = PUBLIC[name]
    assert found["events"] == n_events
    assert {key: found["collections"][key]["rows"] for key in rows} == rows
    readable = {key: c["rows"] for key, c in found["collections"].items() if c["fields"]}
    Chain(keep=list(readable)).run(path, "copy.root")
    copied = recochain.inspect("copy.root")["collections"]
    assert {key: copied[key.replace(".", "_")]["rows"] for key in readable} == readable


def test_public_values(public):
    def read(name, *keep, **options):
        return collect([], RootSource(public / "fairroot" / f"{name}.root", **options), keep=keep)

    urqmd = read("fairroot_tutorial1_urqmd_mc", "Particle")
    assert per_event_sums(urqmd["Particle"], "primary").tolist() == [1594, 1636]
    assert urqmd["Particle"]["pz"][0] == pytest.approx(6.822955)
    assert urqmd["Event"]["b"].tolist() == [0, 0]
    cbm = read("cbm_sts_much_mc", "ETofPoint", mapping={"ETofPoint": "StsPoint"})
    assert (cbm["ETofPoint"]["track"][0], cbm["ETofPoint"]["time"][0]) == pytest.approx(
        (1341, 1.0484905)
    )
    assert np.isnan(cbm["Event"]["b"]).all()
    assert read("o2sim_Kine", "Particle")["Particle"].counts[0] == 582
    hits = public / "fairroot" / "fairroot_tutorial3_hits.root"
    both = read(
        "fairroot_tutorial3_digi", "FairTestDetectorDigi", "FairTestDetectorHit", friends=hits
    )
    assert both["FairTestDetectorDigi"]["fTimeStamp"][0] == pytest.approx(3.6981678)
    assert both["FairTestDetectorHit"].counts[0] == 32
    assert both["Event"]["run"][0] > 0


def test_a_dataset_and_its_origin_are_friends_however_it_is_divided():
    Chain([Digitizer()]).run([SPLIT, UU], "parts/", workers=3, chunk=150)
    both = ["ETofPoint", "ETofDigi"]
    expected = collect([Digitizer()], [SPLIT, UU], keep=both)
    Chain(keep=["ETofPoint"]).run([SPLIT, UU], "points.root")
    for source in (
        RootSource([SPLIT, UU], friends="parts"),
        RootSource("parts", friends="points.root"),
    ):
        found = collect([], source, keep=both, chunk=333)
        for name in both:
            assert found[name].offsets.tolist() == expected[name].offsets.tolist()
            assert found[name]["time"].tolist() == expected[name]["time"].tolist()
    with pytest.raises(InputError, match="other events"):
        Chain().run(RootSource([UU, SPLIT], friends="parts"))


def test_a_prefix_makes_a_collection_whatever_its_counter_is_called():
    rows = ak.zip({name: POINTS[name] for name in ("x", "y", "z", "time")})
    with uproot.recreate("in.root") as file:
        file.mktree("t", {"ETofPoint": rows.type.content}, counter_name=lambda name: "n")
        file["t"].extend({"ETofPoint": rows})
    assert collect([Digitizer(efficiency=1)], "in.root")["ETofDigi"].counts[0] >= 2

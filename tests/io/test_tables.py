import gzip
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

import recochain
from recochain import Chain, InputError, RootSource, Task
from recochain.io.tables import csv_file
from recochain.schema import Need
from support import collect, write_tree


class Asks(Task):
    names: tuple[str, ...]
    optional: tuple[str, ...] = ()

    def inputs(self):
        return {"Track": Need(self.names, self.optional)}

    def exec(self, chunk):
        return {}


def tracks(source, *names, optional=(), **options):
    events = collect([Asks(names=names, optional=optional)], source, keep=["Track"], **options)
    rows = events["Track"].to_awkward()
    return {name: rows[name].tolist() for name in (*names, *optional) if name in rows.fields}


FLAT = {"mom": [1.0, 2.0], "dEdxTPC": [80.0, 50.0], "TPC_hits": [5, 6], "track": [7, 8]}
MOM, DEDX = [[1.0, 2.0], [], [3.0]], [[80.0, 50.0], [], [60.0]]


def test_a_flat_tree_gives_fields_under_its_own_names():
    write_tree("in.root", FLAT)
    found = tracks("in.root", "mom", "dedxtpc", "TPC_hits", optional=("absent", "TRACK"))
    assert found == {
        "mom": [[1], [2]],
        "dedxtpc": [[80], [50]],
        "TPC_hits": [[5], [6]],
        "TRACK": [[7], [8]],
    }
    mapped = RootSource("in.root", mapping={"Track.dedx": "dEdxTPC"})
    assert tracks(mapped, "dedx", "mom") == {"dedx": [[80], [50]], "mom": [[1], [2]]}


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"mom": MOM, "dEdxTPC": DEDX}, ("mom", "dEdxTPC")),
        ({"trk": {"mom": MOM, "dedx": DEDX}}, ("trk_mom", "trk.dedx")),
        ({"trk": {"mom": MOM, "dedx": DEDX}, "mc": {"mom": [[9.0]] * 3}}, ("mom", "dedx")),
        ({"Track": {"p": MOM}, "signal": DEDX}, ("p", "signal")),
    ],
)
def test_lists_give_the_rows_and_single_values_are_repeated(columns, names):
    write_tree("in.root", columns | {"mult": [10, 20, 30], "other": [[1.0] * 4] * 3})
    found = tracks("in.root", "mult", *names, chunk=2)
    assert list(found.values()) == [[[10, 10], [], [30]], MOM, DEDX]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("mom", "dEdxTCP"), "in.root has no dEdxTCP. The closest names are dEdxTPC"),
        (("momm",), "closest names are mom"),
        (("mom", "other"), "other and mom differ in rows per event"),
        (("mom", "PT"), "in.root: 'PT' could be pt or pT"),
    ],
)
def test_names_that_cannot_be_fields(names, message):
    columns = {"mom": MOM, "dEdxTPC": DEDX, "other": [[1.0]] * 3, "pt": [1, 2, 3], "pT": [4, 5, 6]}
    write_tree("in.root", columns)
    with pytest.raises(InputError, match=message):
        tracks("in.root", *names)


def test_odd_names_are_written_and_found_again():
    odd = {"dE/dx (keV)": [1.0], "trk.p": [2.0], "β": [3.0], "η": [4.0]}
    write_tree("in.root", odd)
    names = ("dE/dx (keV)", "trk.p")
    Chain([Asks(names=names)], keep=["Track"]).run("in.root", "out.root", workers=2)
    written = uproot.open("out.root:events").arrays(filter_name="Track_*").tolist()[0]
    assert written == {
        "Track_dE_dx__keV_": [1],
        "Track_trk_p": [2],
        "Track__": [3],
        "Track___2": [4],
    }
    assert tracks("out.root", *names) == {"dE/dx (keV)": [[1]], "trk.p": [[2]]}


def test_tracks_of_a_real_jagged_tree(public):
    path = public / "pid" / "alice_reduced_tracks_unlabelled.root"
    names = ("fTPCsignal", "fTracks.fTOFbeta", "fCharge", "fRunNo")
    Chain([Asks(names=names)], keep=["Track"]).run(path, "out.root")
    beta = ak.flatten(tracks("out.root", *names)["fTracks.fTOFbeta"]).to_numpy()
    assert (len(beta), np.sum(beta == 0), np.sum(beta > 1)) == (1421, 429, 280)


CSV = """mom,dE/dx [keV],isElectron,species
0.5,1250.5,true,e
1.25,,FALSE,"pi, slow"
2,NA,True,e
inf,-3e-2,false,p
"""
SEMICOLONS = CSV.replace(",", ";").replace(".", ",")
NAMES = ("mom", "dE/dx [keV]", "isElectron")
SAVED = {
    "plain.csv": CSV.encode(),
    "zipped.CSV.gz": gzip.compress(CSV.encode()),
    "excel.csv": ("sep=;\n" + SEMICOLONS).replace("\n", "\r\n").encode("utf-8-sig"),
    "unicode.txt": SEMICOLONS.replace(";", "\t").encode("utf-16"),
    "latin.csv": CSV.replace("slow", "très\nlent").encode("cp1252"),
    "title.csv": f"Tracks of run;2024;;\n;;;\n{SEMICOLONS.upper()};;;\n\n".encode(),
    "quoted.csv": CSV.replace("0.5,1250.5", '"0,5","1250,5"').replace("1.25", '"1,25"').encode(),
    "padded.csv": CSV.replace(", ", "").replace(",", " , ").replace("\n", " ,\n  \n").encode(),
    "units.csv": CSV.replace("species\n", "species\nGeV/c,keV,,\n").encode(),
    "numpy.txt": b'# mom "dE/dx [keV]" isElectron\n .5  1250.5 1\n1.25 nan 0\n2 nan 1\ninf -.03 0',
}


def uids(source, **options):
    return collect([], source, **options)["Event"]["uid"].tolist()


@pytest.mark.parametrize("name", SAVED)
def test_a_csv_gives_the_same_however_it_was_saved(name):
    Path("first.csv").write_text(CSV)
    Path(name).write_bytes(SAVED[name])
    expected = [[0.5, 1.25, 2, np.inf], [1250.5, np.nan, np.nan, -0.03], [1, 0, 1, 0]]
    np.testing.assert_array_equal(np.squeeze(list(tracks(name, *NAMES).values())), expected)
    assert uids(name) == uids("first.csv")


def test_uids_follow_the_values_and_not_the_blocks(monkeypatch):
    rows = "".join(f'{i},"two\nlines"\n' for i in range(300))
    Path("a.csv").write_text(f"mom,note\n{rows}")
    Path("b.csv").write_text(f"mom,note\n{rows}0,x\n")
    whole = uids("a.csv")
    assert not set(whole) & set(uids("b.csv"))
    monkeypatch.setattr(csv_file, "_BLOCK_CHARACTERS", 100)
    assert uids("a.csv", workers=2, chunk=70) == whole
    assert tracks("a.csv", "mom", events=(250, 252)) == {"mom": [[250], [251]]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n# note\n3,x\n4,y\n", "the column 'b' holds 'x' in line 5"),
        ("a,b\n1,2\n3,4\n5\n", "line 4 has 1 cells where the table has 2"),
        ("a;b\n1;1,234\n", "'1,234' in line 2, where ',' may mark decimals or thousands"),
        ("a;b;c\n0,5;1.234;0,1\n", "'1.234' in line 2, where '.' may mark"),
        ("a,b\n0,5,1,5\n", "quote any decimal commas"),
        ("a,b\n#DIV/0!,2\n3,4\n", "'#DIV/0!' in line 2"),
        ("a,b,b\n1,2,3\n", "'b' occurs twice"),
        ("1,2,3\n4,5,6\n", "has no header"),
        ("run1.root\nrun2.root\n", "a list of files ends in .list"),
        ("", "is empty"),
    ],
)
def test_a_bad_csv_is_refused_with_the_cause_even_for_an_optional_field(text, message):
    Path("in.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        tracks("in.csv", "a", optional=("b",))


def test_standard_names_and_gaps_in_a_csv():
    Path("in.csv").write_text("p,dEdx,betaTof,pdg,charge,note\n1,2,,11,,x\n3,4,0.5,,-1,y\n")
    found = collect([], "in.csv", keep=["Track"])["Track"]
    assert found["pdg"].tolist() == [11, 0]
    np.testing.assert_array_equal(found["beta_tof"], [np.nan, 0.5])
    assert recochain.inspect("in.csv")["collections"]["table"]["unreadable"] == ["note"]
    with pytest.raises(InputError, match="'note' holds 'x' in line 2"):
        tracks(RootSource("in.csv", mapping={"Track.eta": "note"}), "eta")


def test_flat_parquet_with_nulls_and_text():
    columns = {
        "trk.mom": pa.array([1, None, 3], pa.float32()),
        "hits": [50, 40, None],
        "label": [True, False, True],
        "species": pa.array(["e", "pi", "e"]).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), "in.parquet", row_group_size=2)
    found = np.squeeze(list(tracks("in.parquet", "trk.mom", "hits", "label", chunk=1).values()))
    np.testing.assert_array_equal(found, [[1, np.nan, 3], [50, 40, np.nan], [1, 0, 1]])
    with pytest.raises(InputError, match="'species' holds 'e' in row 1"):
        tracks("in.parquet", "species")
    Path("cut.parquet").write_bytes(Path("in.parquet").read_bytes()[:-9])
    with pytest.raises(InputError, match="truncated, damaged or not a Parquet file"):
        tracks("cut.parquet", "hits")


def test_lists_in_parquet_are_jagged():
    table = pa.table({"mom": [MOM[0], None, MOM[2]], "dedx": DEDX, "mult": [10, 20, 30]})
    pq.write_table(table, "lists.parquet", row_group_size=2)
    records = ak.Array({"trk": ak.zip({"mom": MOM, "dedx": DEDX}), "mult": [10, 20, 30]})
    ak.to_parquet(records, "records.parquet")
    for name in ("lists.parquet", "records.parquet"):
        found = tracks(name, "mom", "dedx", "mult")
        assert list(found.values()) == [MOM, DEDX, [[10, 10], [], [30]]]


def test_a_tree_and_tables_of_other_types_make_one_run():
    frame = pd.DataFrame({"mom": np.float32([0.5, 2]), "hits": np.int32([50, 40])})
    write_tree("a.root", {name: frame[name].to_numpy() for name in frame})
    frame.to_csv("b.csv")
    frame.to_parquet("c.parquet")
    found = tracks(["a.root", "b.csv", "c.parquet"], "mom", "hits")
    assert found == {"mom": [[0.5], [2]] * 3, "hits": [[50], [40]] * 3}


def test_real_flat_trees_and_tables(public):
    files = [public / "pid" / name for name in ("alice_pions.root", "alice_kaons_20k.csv.gz")]
    found = collect([Asks(names=("p", "dEdxTPC"))], files, keep=["Track"])["Track"]
    medians = [np.median(part) for part in np.split(found["dEdxTPC"], [200_000])]
    assert medians == pytest.approx([52.1, 59.22], abs=0.01)

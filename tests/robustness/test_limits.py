"""Input at a limit is read, and input beyond it refused. The limits are lowered to stay small."""

import gzip
import shutil
from contextlib import closing
from pathlib import Path

import awkward as ak
import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import uproot

from mpd_tasks import import_onnx, import_tmva
from recochain import Chain, GeneratorSource, InputError, limits
from recochain.classes.histogram_input import read_histogram
from recochain.classes.options import ClassOptions
from recochain.descriptions import bundled, load_description
from recochain.generators.formats import lines
from recochain.io.fairpar import read_parameters
from recochain.io.files import open_file
from recochain.io.inputs import expand
from recochain.io.tables import csv_file
from recochain.io.text import overlong_line, read_text
from recochain.models.model import Model, bundled_models
from recochain.strips.wall import Wall
from support import FIXTURES, PAR, SPLIT, write_tree

OSCAR = "#!OSCAR2013 particle_lists pdg px py pz\n"
MLP = gzip.decompress((FIXTURES / "tmva" / "mlp_subset.xml.gz").read_bytes()).decode()


@pytest.fixture
def holds(monkeypatch):
    """`read` must work with the limit at `size`, and be refused with the limit one lower."""

    def check(limit, size, read, message):
        monkeypatch.setattr(limits, limit, size)
        read()
        monkeypatch.setattr(limits, limit, size - 1)
        with pytest.raises(InputError, match=message):
            read()

    return check


def saved(name, text):
    Path(name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return name


def leaves(file):
    groups = (*file.layout.groups.values(), *file.layout.loose)
    return list(dict.fromkeys(leaf for group in groups for leaf in group.readable.values()))


def read_leaves(path):
    with closing(open_file(*expand(path))) as file:
        return [leaf.read(0, file.n_events) for leaf in leaves(file)]


def read_generated(path):
    return list(Chain(keep=["Particle"]).iterate(GeneratorSource(path)))


def imported(text):
    return import_tmva(saved("w.xml", text), "m.onnx", overwrite=True)


def lists(kind, counts):
    rows = ak.unflatten(np.zeros(sum(counts), np.float32), counts)
    if kind == "tree":
        return write_tree("x.root", {"x": rows})
    if kind == "ntuple":
        with uproot.recreate("x.root") as file:
            file["events"] = {"x": rows}
        return "x.root"
    pq.write_table(pa.table({"x": pa.array(rows.tolist())}), "x.parquet")
    return "x.parquet"


@pytest.mark.parametrize("kind", ["tree", "ntuple", "parquet"])
def test_the_largest_event_in_a_column(kind, holds):
    path = lists(kind, [3, 0, 50, 49])
    holds("EVENT_ROWS", 50, lambda: read_leaves(path), "x has over 49 rows in entry 2;")


@pytest.mark.parametrize(
    ("kind", "where"), [("tree", "1;"), ("ntuple", "1;"), ("parquet", "0 or one up to 2;")]
)
def test_a_huge_event_is_refused_before_it_is_unpacked(kind, where, monkeypatch):
    monkeypatch.setattr(limits, "EVENT_ROWS", 10)
    with closing(open_file(*expand(lists(kind, [1, 5000, 2])))) as file:
        (leaf,) = (leaf for leaf in leaves(file) if leaf.is_list)
        monkeypatch.setattr(leaf, "_read_block", None)
        with pytest.raises(InputError, match=f"over 10 rows in entry {where}"):
            leaf.read(0, 1)


@pytest.mark.parametrize(
    "path",
    [
        SPLIT,
        FIXTURES / "vector.root:split",
        FIXTURES / "vector.root:leaves",
        FIXTURES / "rntuple.root",
    ],
    ids=lambda path: path.name,
)
def test_foreseeing_never_refuses_an_event_within_the_limit(path, holds, monkeypatch):
    monkeypatch.setattr("recochain.io.leaves._HARMLESS_ROW_BYTES", 0)
    most = max(np.diff(offsets).max() for _, offsets in read_leaves(path) if offsets is not None)
    holds("EVENT_ROWS", int(most), lambda: read_leaves(path), "rows in entry")


@pytest.mark.parametrize("path", [SPLIT, FIXTURES / "vector.root:split"], ids=["clones", "vector"])
def test_split_objects_are_foreseen_by_their_counts(path):
    with closing(open_file(*expand(path))) as file:
        leaf = [leaf for leaf in leaves(file) if leaf.is_list][-1]
        assert np.array_equal(leaf._foreseen_rows(0), np.diff(leaf.read(0, leaf.edges[1])[1]))


@pytest.mark.parametrize(("kind", "size"), [("ntuple", 400), ("parquet", 800)])
def test_the_largest_block(kind, size, holds):
    path = lists(kind, [10] * 10)
    holds("BLOCK_BYTES", size, lambda: read_leaves(path), "x has a block of over")


@pytest.mark.parametrize("block", [37, 2**20])
@pytest.mark.parametrize(
    "text",
    [
        OSCAR + "# event 0 out 9\n" + "211 0 0 1\n" * 9 + "# event 0 end 0\n",
        "OSC1997A\nfinal_id_p_x\n-\n1 9 0 0\n" + "1 211 0 0 1 1 1 0 0 0 0\n" * 9,
        "UQMD output_file 14\nmax(fm): 1\npvec:\n9 1\n0\n" + "0 0 0 0 1 0 0 0 1 1 1 1 0 0 0\n" * 9,
        "event pdg px py pz\n" + "".join(f"{n} 211 0 0 1\n" * n for n in (2, 9, 8, 1)),
    ],
    ids=["oscar", "osc1997a", "urqmd", "table"],
)
def test_the_largest_event_in_a_generators_text(text, block, holds, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", block)
    path = saved("x.dat", text)
    holds("EVENT_ROWS", 9, lambda: read_generated(path), "x.dat.*an event has (over 8|9 )")


def test_oscar_events_that_never_end(monkeypatch):
    monkeypatch.setattr(limits, "OPEN_NUMBERS", 300)
    blocks = [f"# event {n} in 1\n211 0 0 1\n# event {n} out 1\n211 0 0 1\n" for n in range(99)]
    assert read_generated(saved("x.dat", OSCAR + "# event 0 end 0\n".join([*blocks, ""])))
    with pytest.raises(InputError, match="not ended hold over 300 numbers"):
        read_generated(saved("x.dat", OSCAR + "".join(blocks)))


@pytest.mark.parametrize("line", [2, 150])
@pytest.mark.parametrize("name", ["x.dat", "x.dat.gz", "x.csv", "x.csv.gz"])
def test_the_longest_line(name, line, holds, monkeypatch):
    monkeypatch.setattr(csv_file, "_BLOCK_CHARACTERS", 100)
    rows = ["event,pdg,px,py,pz", *["1,211,0,0,1"] * 160]
    rows[line - 1] = rows[line - 1].ljust(60, "0").replace(",10", ",1.")
    path, read = saved(name, "\n".join(rows)), read_leaves if "csv" in name else read_generated
    holds("LINE_LENGTH", 60, lambda: read(path), rf"{name}\W+line {line}\b.* over 59 ")


def test_an_overlong_line_is_found_wherever_it_stands(monkeypatch):
    monkeypatch.setattr(limits, "LINE_LENGTH", 4)
    for lengths in np.random.default_rng(0).integers(0, 6, (200, 6)):
        expected = next((number for number, n in enumerate(lengths, 1) if n > 4), None)
        assert overlong_line("\n".join("x" * n for n in lengths), "\n") == expected


@pytest.mark.parametrize(("name", "read"), [("x.dat", read_generated), ("x.csv", read_leaves)])
def test_the_widest_table(name, read, holds):
    saved(name, "event,pdg,px,py,pz\n1,211,0,0,1\n")
    holds("TABLE_COLUMNS", 5, lambda: read(name), f"{name}.* over 4 columns")


def test_empty_lines_in_a_wide_table_keep_the_line_numbers():
    text = ",".join(f"c{n}" for n in range(50)) + "\n" + "1," * 49 + "1" + "\n" * 999
    assert len(read_leaves(saved("x.csv", text))[0][0]) == 1
    with pytest.raises(InputError, match="line 1001 has 2 cells"):
        read_leaves(saved("x.csv", text + "1,2\n"))


@pytest.mark.parametrize(
    ("limit", "path", "read"),
    [
        ("TEXT_FILE_BYTES", PAR, read_parameters),
        ("GEOMETRY_FILE_BYTES", bundled("cee_etof.toml"), lambda p: load_description(Wall, p)),
        ("MODEL_BYTES", bundled_models()["mpd-bibi-9.2"], Model),
    ],
)
def test_the_largest_file(limit, path, read, holds):
    holds(limit, Path(path).stat().st_size, lambda: read(path), f"{Path(path).name} is over")


def test_the_largest_list(holds):
    path = saved("x.list", saved("a.root", ""))
    holds("TEXT_FILE_BYTES", 6, lambda: expand(path), "x.list is over")


def test_a_file_without_an_end():
    with pytest.raises(InputError, match="is over 1 MB"):
        read_text("/dev/zero", "file", limits.MB)


def test_the_largest_histogram(holds):
    with uproot.recreate("h.root") as file:
        file["h"] = np.histogram([1, 2, 3])
    with uproot.open("h.root") as file:
        size = file.key("h").data_uncompressed_bytes
    options = ClassOptions(histogram="h")
    holds("HISTOGRAM_BYTES", size, lambda: read_histogram("h.root", "h", options), "fewer bins")


@pytest.mark.parametrize("has_data_file", [False, True])
def test_the_largest_foreign_model(has_data_file, holds):
    shutil.copy(FIXTURES / "onnx" / "torch.onnx", "x.onnx")
    if has_data_file:
        onnx.save(onnx.load("x.onnx"), "x.onnx", save_as_external_data=True, size_threshold=0)
    size = sum(path.stat().st_size for path in Path().iterdir())
    width = onnx.load("x.onnx").graph.input[0].type.tensor_type.shape.dim[1].dim_value
    options = {"features": [f"c{n}" for n in range(width)], "overwrite": True}

    def read():
        import_onnx("x.onnx", "m.onnx", scores_are="raw", **options)

    holds("FOREIGN_MODEL_BYTES", size, read, "x.onnx.* is over")


@pytest.mark.parametrize(
    ("limit", "size", "message"),
    [
        ("WEIGHT_FILE_BYTES", len(MLP), "is over"),
        ("WEIGHT_FILE_TAGS", MLP.count("<"), "tags"),
        ("WEIGHT_FILE_ATTRIBUTES", MLP.count("="), "attributes"),
        ("NESTING", 6, "levels of nesting"),
        ("TMVA_VARIABLES", MLP.count("<Variable "), "variables"),
        ("TMVA_TRANSFORMS", MLP.count("<Transform "), "transforms"),
    ],
)
def test_the_largest_weight_file(limit, size, message, holds):
    holds(limit, size, lambda: imported(MLP), f"w.xml .*{message}")


def test_a_compressed_weight_file_is_not_unpacked():
    with pytest.raises(InputError, match="gunzip"):
        import_tmva(FIXTURES / "tmva" / "mlp_subset.xml.gz", "m.onnx")


@pytest.mark.parametrize(
    "text",
    ["a = " + "[" * 5000, "a." * 300 + "a = 1", "x = {" + "'a,' . " * 300 + "a = 1}"],
    ids=["arrays", "keys", "inline keys"],
)
def test_the_deepest_geometry(text):
    with pytest.raises(InputError, match="nested"):
        load_description(Wall, saved("x.toml", text))


def test_the_largest_manifest(holds):
    path = saved("manifest.json", '{"format": 1, "parts": [{"file": "a.root"}]}')
    holds("MANIFEST_BYTES", Path(path).stat().st_size, lambda: expand("."), "manifest.* is over")


@pytest.mark.parametrize(
    "text",
    ["[" * 100_000, '{"format": Infinity}', '{"format": 1, "parts": [1]}'],
    ids=["deep", "infinite", "unnamed"],
)
def test_a_damaged_manifest_is_refused(text):
    saved("manifest.json", text)
    with pytest.raises(InputError, match=r"write .* again"):
        expand(".")

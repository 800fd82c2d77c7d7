import json
import tempfile
from collections import Counter
from pathlib import Path

import awkward as ak
import boost_histogram as bh
import hist
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import recochain
from cee_tasks import Digitizer, HitBuilder
from recochain import Accumulator, Chain, Chunk, Collection, reads
from recochain.collection import offsets_from
from recochain.io.memory import MemorySource
from recochain.io.results.packing import pack, unpack
from support import SPLIT, assert_same, branches

SIZES = (17, 0, 1, 30)
TYPES = [
    "bool",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "f4",
    "f8",
]


class Strips(Accumulator):
    hits: str = reads("ETofHit", "strip")

    def exec(self, chunk):
        return Counter(chunk[self.hits]["strip"].tolist())


def digi():
    return Chain([Digitizer(), HitBuilder(), Strips()], seed=5)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """Small files, each with the events that it gives by itself."""
    folder, start, found = tmp_path_factory.mktemp("inputs"), 0, {}
    for size in SIZES:
        path = folder / f"{size}.root"
        Chain(keep=["ETofPoint"]).run(SPLIT, path, events=(start, start + size))
        digi().run(path, folder / "alone.root", overwrite=True)
        found[path], start = branches(folder / "alone.root"), start + size
    return found


@settings(max_examples=10)
@given(
    order=st.permutations(range(len(SIZES))),
    chunk=st.none() | st.integers(3, 40),
    workers=st.integers(1, 3),
    shards=st.integers(1, 6),
    events=st.none() | st.tuples(st.integers(0, 20), st.integers(20, 60)),
    suffix=st.sampled_from(["/", ".root"]),
)
def test_output_depends_on_no_division_or_order(
    inputs, order, chunk, workers, shards, events, suffix
):
    folder, files = Path(tempfile.mkdtemp(dir=".")), [list(inputs)[index] for index in order]
    options = {"chunk": chunk, "workers": workers, "events": events}
    for index in range(shards):
        digi().run(files, f"{folder}/s{index}{suffix}", shard=(index, shards), **options)
    summary = recochain.merge(folder / "s*", folder / "all.root")
    expected = ak.concatenate([inputs[file] for file in files])[slice(*events or [None])]
    assert_same(branches(folder / "all.root"), expected)
    assert (summary.results["Strips"] or {}) == Counter(
        ak.flatten(expected["ETofHit_strip"]).tolist()
    )


@st.composite
def collections(draw):
    counts = draw(st.lists(st.integers(0, 4), min_size=1, max_size=6))

    def columns(rows, shapes):
        names = draw(
            st.lists(
                st.from_regex(r"[a-z]\w{0,3}", alphabet="abxyzQ_1", fullmatch=True),
                min_size=1,
                max_size=3,
                unique=True,
            )
        )
        kinds = st.sampled_from(TYPES)
        return {
            n: draw(arrays.arrays(draw(kinds), (rows, *draw(st.sampled_from(shapes)))))
            for n in names
        }

    return {
        "Hit": Collection(columns(sum(counts), [()]), offsets_from(counts)),
        "Hit2": Collection(columns(len(counts), [(), (3,), (2, 2)])),
    }


@settings(max_examples=30)
@given(data=collections(), suffix=st.sampled_from(["/", ".root"]), chunk=st.integers(1, 6))
def test_write_then_read_is_the_identity(data, suffix, chunk):
    path, chain = f"{tempfile.mkdtemp(dir='.')}/out{suffix}", Chain(keep=list(data))
    chain.run(MemorySource(data), path, chunk=chunk)
    recochain.merge(path, merged := path.rstrip("/") + "-merged.root")
    for stored in (path, merged):
        found = Chunk.concatenate(list(chain.iterate(stored)))
        for name, rows in data.items():
            assert found[name].per_event == rows.per_event
            assert found[name].offsets.tolist() == rows.offsets.tolist()
            assert list(found[name].columns) == list(rows.columns)
            for field, values in rows.columns.items():
                assert (found[name][field].dtype, found[name][field].shape) == (
                    values.dtype,
                    values.shape,
                )
                assert found[name][field].tobytes() == values.tobytes()


def stored(result):
    return unpack(json.loads(json.dumps(pack({"result": result}))))["result"]


PLAIN = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
KEYS = st.integers() | st.text(max_size=3) | st.tuples(st.integers(), st.integers())
NUMPY = st.sampled_from(TYPES).flatmap(
    lambda kind: arrays.arrays(kind, 2) | arrays.from_dtype(np.dtype(kind))
)


@given(
    st.recursive(
        PLAIN | NUMPY | st.builds(Counter, st.lists(KEYS)),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(KEYS, inner),
        max_leaves=6,
    )
)
def test_results_come_back_with_their_types(result):
    assert repr(stored(result)) == repr(result)


@given(
    start=st.floats(1e-6, 1e6),
    ratio=st.floats(1.01, 1e6),
    transform=st.sampled_from(
        [None, bh.axis.transform.log, bh.axis.transform.sqrt, bh.axis.transform.Pow(1.5)]
    ),
)
def test_a_stored_histogram_adds_to_a_fresh_one(start, ratio, transform):
    fresh = bh.Histogram(bh.axis.Regular(7, start, start * ratio, transform=transform))
    fresh.fill([start * ratio**0.5, 2e12])
    assert stored(fresh) + fresh == fresh * 2


@pytest.mark.parametrize(
    "storage", ["Double", "Int64", "Weight", "Mean", "WeightedMean", "Unlimited"]
)
def test_every_kind_of_axis_and_storage_comes_back(storage):
    axes = [
        hist.axis.Regular(4, -1, 1, name="phi", label="angle", circular=True, underflow=False),
        hist.axis.Variable([0, 1, 5], overflow=False),
        hist.axis.Integer(-2, 3),
        hist.axis.Boolean(),
        hist.axis.IntCategory([11, 211]),
        hist.axis.StrCategory([], growth=True),
    ]
    filled = hist.Hist(*axes, storage=getattr(hist.storage, storage)(), name="h")
    filled.fill(0.3, 2, 7, True, 13, "e", **({"sample": 2.0} if "Mean" in storage else {}))
    found = stored(filled)
    assert (type(found), found.name, found.axes["phi"].label) == (hist.Hist, "h", "angle")
    assert found == filled and found + filled == filled + filled
    assert found.axes[-1].traits.growth


def test_tables_come_back():
    frame = pd.DataFrame({"n": [1, 2], "kind": ["e", "pi"]}, index=[7, 9])
    pd.testing.assert_frame_equal(stored(frame), frame)
    pd.testing.assert_series_equal(stored(frame["n"]), frame["n"])
    binned = frame.groupby([pd.cut(frame["n"], [0, 1, 2]), "kind"])["n"].sum()
    pd.testing.assert_series_equal(stored(binned), binned)
    pd.testing.assert_frame_equal(stored(binned.unstack()), binned.unstack())

    class Binned(Accumulator):
        def exec(self, chunk):
            return {"by bin": binned, "table": binned.unstack(), "flow": 1 + 2j}

    Chain([Binned()]).run(SPLIT, "out.root")
    assert recochain.load_results("out.root")["Binned"]["flow"] == 1 + 2j
    rows = ak.Array([[{"x": 1.5}], []])
    assert ak.array_equal(stored(rows), rows)

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from recochain import Collection, InputError
from recochain.io.columns import as_collection, row_aligned

FLAT = {"a": np.array([1.0, 2.0, 3.0]), "b": np.array([4, 5, 6], np.int16)}
LISTS = {"a": [[1.0, 2.0], [], [3.0]], "b": [[4, 5], [], [6]]}
ZIPPED = ak.zip(LISTS)


def objects(lists):
    return np.fromiter(map(np.array, lists), object)


@pytest.mark.parametrize(
    "data",
    [
        FLAT,
        {name: values.tolist() for name, values in FLAT.items()},
        {name: memoryview(values) for name, values in FLAT.items()},
        {name: values.astype(">f4") for name, values in FLAT.items()},
        {name: ak.Array(values) for name, values in FLAT.items()},
        np.rec.fromarrays([FLAT["b"], FLAT["a"]], names="b,a"),
        pd.DataFrame(FLAT | {"note": list("xyz")}, index=[7, 3, 3]),
        pd.DataFrame(FLAT).convert_dtypes(),
        pa.table(FLAT),
        ak.Array(FLAT),
        ak.Array(FLAT)[[0, 1, 2]],
        ak.Array({name: [[0], values] for name, values in FLAT.items()})[1],
        ak.Array({name: [[0], values] for name, values in FLAT.items()})[::-1][0],
        ak.zip({name: [[0], values] for name, values in FLAT.items()})[1],
        Collection(FLAT),
    ],
)
def test_flat_columns(data):
    rows = as_collection(data, ["b", "a"])
    assert (rows["a"].tolist(), rows["b"].tolist()) == ([1, 2, 3], [4, 5, 6])
    assert row_aligned(rows, {"c": rows["a"]})["c"].shape == (3,)
    assert FLAT["a"].flags.writeable


@pytest.mark.parametrize(
    ("data", "answer"),
    [
        (LISTS, ak.Array),
        (ZIPPED, ak.Array),
        (ak.Array(LISTS), ak.Array),
        (ZIPPED[::-1][::-1], ak.Array),
        (ZIPPED[ZIPPED.a > 0], ak.Array),
        (ak.mask(ZIPPED, [True, False, True]), ak.Array),
        (ak.to_packed(ak.concatenate([ZIPPED] * 3))[3:6], ak.Array),
        (pa.table(LISTS), ak.Array),
        (Collection.from_awkward(ZIPPED), ak.Array),
        ({name: objects(lists) for name, lists in LISTS.items()}, np.ndarray),
        (pd.DataFrame(LISTS), np.ndarray),
    ],
)
def test_a_list_for_each_event(data, answer):
    rows = as_collection(data, ["a", "b"])
    assert rows["b"].dtype.kind == "i"
    found = row_aligned(rows, {"c": rows["a"] + rows["b"]})["c"]
    assert type(found) is answer
    assert [list(event) for event in found] == [[5, 7], [], [9]]


@pytest.mark.parametrize("shape", [(), (0,), (2, 3), (2, 0)])
def test_numpy_shapes_come_back(shape):
    rows = as_collection({"a": np.ones(shape)}, ["a"])
    assert row_aligned(rows, {"c": rows["a"]})["c"].shape == shape


@pytest.mark.parametrize(
    "values",
    [
        [1, None],
        [[1, None]],
        ak.Array([[1, None]]),
        np.ma.array([1, 2], mask=[False, True]),
        pd.array([1, None], "Int64"),
        pa.array([1, None]),
    ],
)
def test_a_missing_value_is_nan(values):
    np.testing.assert_array_equal(as_collection({"a": values}, ["a"])["a"], [1, np.nan])


@pytest.mark.parametrize(
    "b",
    [
        np.ones(2),
        np.ones((3, 1)),
        1.0,
        None,
        ["4", "5", "6"],
        ak.Array(["4", "5", "6"]),
        np.ones(3, complex),
        LISTS["b"],
        [[4], 5, 6],
        [4, [5], 6],
        ak.Array([[[4]], [[5]], [[6, 7]]]),
        ak.Array(FLAT),
    ],
)
def test_a_wrong_column_is_named(b):
    with pytest.raises(InputError, match=r"(column|table:) fB "):
        as_collection({"a": FLAT["a"], "fB": b}, ["a", "b"], {"b": "fB"})


def test_lists_must_agree_in_each_event():
    with pytest.raises(InputError, match="b has 3 numbers in 3 lists, but a has other rows"):
        as_collection(LISTS | {"b": [[4], [5], [6]]}, ["a", "b"])


def test_names_adapt_the_callers_columns():
    assert as_collection(FLAT, ["a", "b"], {"a": "b", "b": "a"})["a"].tolist() == [4, 5, 6]
    assert len(as_collection(FLAT, ["x"], {"x": "a", "unread": "c"})) == 3
    assert len(as_collection(FLAT, ["x", "b"], {"x": "a", "z": "c"}, harmless=["z"])) == 3
    for renamed, message in [
        ({"tme": "a"}, "did you mean 'time'"),
        ({"a": "time"}, "put our name, time, first"),
        ({"time": "c"}, "column c is missing"),
    ]:
        with pytest.raises(InputError, match=message):
            as_collection(FLAT | {"time": FLAT["a"]}, ["time", "b"], renamed)

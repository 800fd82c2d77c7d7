"""Files and small helpers that the tests share."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import awkward as ak
import numpy as np
import uproot

from recochain import Chain, Chunk

REPOSITORY = Path(__file__).resolve().parents[1]
DATA = REPOSITORY / "examples" / "data"
FIXTURES = REPOSITORY / "tests" / "data"
SPLIT = DATA / "a_split.root"
UU = DATA / "uu_urqmd.root"
EMPTY = DATA / "d_empty.root"
PAR = DATA / "etof_digi.par"
MINIDST = DATA / "sample_1.MiniDst.root"


def collect(tasks, inputs, seed=0, **options):
    """All that a chain keeps, as one chunk."""
    return Chunk.concatenate(list(Chain(tasks, seed=seed).iterate(inputs, **options)))


def branches(path):
    """An output's branches, as uproot alone reads them."""
    path = Path(path)
    files = [path]
    if path.is_dir():
        files = [
            path / p["file"] for p in json.loads((path / "manifest.json").read_text())["parts"]
        ]
    return ak.concatenate([uproot.open(file)["events"].arrays() for file in files])


def assert_same(first, second):
    assert first.fields == second.fields
    for name in first.fields:
        assert ak.array_equal(first[name], second[name], equal_nan=True), name


def write_tree(path, columns, tree="tree"):
    """A plain TTree, as another program would write it. A dict value is a collection."""
    arrays = {n: ak.zip(v) if isinstance(v, dict) else ak.Array(v) for n, v in columns.items()}
    with uproot.recreate(path) as file:
        file.mktree(tree, {name: array.type.content for name, array in arrays.items()})
        file[tree].extend(arrays)
    return path


def one_point_each(path, n_events, x=0.0, y=0.85, z=265.0, time=12.0):
    """Events of one point. By default it is at the centre of strip 336."""
    values = {"x": x, "y": y, "z": z, "time": time, "track": 0}
    columns = {name: np.broadcast_to(value, n_events).copy() for name, value in values.items()}
    return write_tree(
        path, {"ETofPoint": {n: ak.from_regular(v[:, None]) for n, v in columns.items()}}
    )


def without_bounds_checks(arguments, cache):
    """A command's status. The checks make the QMD six times slower, and it has its own tests."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "0", "NUMBA_CACHE_DIR": str(cache)}
    return subprocess.call([sys.executable, "-m", "recochain", *arguments], env=environment)


def wait_for(condition):
    """The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)

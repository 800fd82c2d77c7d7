import os
import shutil
import subprocess
import sys
import sysconfig

import awkward as ak
import numpy as np
import pytest

from cee_tasks import CentralityEstimator
from mpd_tasks import ElectronPID
from recochain.models.model import bundled_models
from support import REPOSITORY

EXAMPLES = REPOSITORY / "examples" / "embedding"
ROOT_ENV, ONNX_ENV = REPOSITORY / ".root-env", REPOSITORY / ".onnx-env"


@pytest.fixture(scope="module")
def expected(reco, tracks):
    found = ElectronPID(model="mpd-bibi-9.2").predict(tracks)
    electrons = ak.flatten(found["score"][found["selected"]]).to_numpy()
    assert len(electrons) > 20
    b = CentralityEstimator(model="cee-uu-500").predict(reco["ETofHit"])["b"]
    return {"b": b, "electron": electrons}


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_prints(printed, expected):
    lines = [line.split() for line in printed.splitlines()]
    for name, values in expected.items():
        found = [float(value) for kind, value in lines if kind == name]
        np.testing.assert_allclose(found, values, atol=1e-4 if name == "b" else 1e-5)


def test_uproot(reco_file, tracks_file, expected):
    printed = output(sys.executable, EXAMPLES / "uproot_loop.py", reco_file, tracks_file)
    assert_prints(printed, expected)


def test_pandas(reco_file, tracks_file, reco, expected):
    printed = output(sys.executable, EXAMPLES / "pandas_tables.py", reco_file, tracks_file)
    # An event without hits has no row.
    assert_prints(printed, expected | {"b": expected["b"][ak.num(reco["ETofHit"]) > 0]})


@pytest.mark.parametrize("script", ["pyroot_loop.py", "rdataframe.py"])
def test_root(script, reco_file, tracks_file, expected):
    version = sysconfig.get_python_version()
    if not (ROOT_ENV / f"lib/python{version}/site-packages/ROOT").exists():
        pytest.skip(f"PyROOT for Python {version} is not in .root-env; see `make root`")
    # ROOT's own Python finds its libraries, and borrows our packages.
    paths = os.pathsep.join([str(REPOSITORY), sysconfig.get_path("platlib")])
    command = (ROOT_ENV / "bin/python", EXAMPLES / script, reco_file, tracks_file)
    # Cling asks the environment's compiler for the standard headers.
    programs = os.pathsep.join([os.environ["PATH"], str(ROOT_ENV / "bin")])
    environment = os.environ | {"PYTHONPATH": paths, "PATH": programs}
    assert_prints(output(*command, env=environment), expected)


def test_cpp(reco, tracks, expected):
    if not any(ONNX_ENV.glob("lib/libonnxruntime*")):
        pytest.skip("onnxruntime's C++ library is not installed; see `make onnxruntime`")
    if not (shutil.which("make") and shutil.which(os.environ.get("CXX", "g++"))):
        pytest.skip("make or a C++ compiler is not installed")
    output("make", "-f", EXAMPLES / "Makefile")
    printed = ""
    for model, rows in (("cee-uu-500", reco["ETofHit"]), ("mpd-bibi-9.2", tracks)):
        text = "".join(
            "".join(f"{name} {' '.join(map(str, v))}\n" for name, v in event.items()) + "\n"
            for event in ak.Array({n: rows[n] * 1.0 for n in rows.fields}).tolist()
        )
        printed += output("./estimate", bundled_models()[model], input=text)
    assert_prints(printed, expected)

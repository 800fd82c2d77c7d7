import os
import subprocess
import sys
from pathlib import Path

import pytest

# Before numba loads: every kernel is tested with bounds checks on.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

import hypothesis
from filelock import FileLock

from recochain.cli.main import execute
from support import MINIDST, UU

# The same examples on every run, and no limit on time, which a first compilation would break.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public():
    """The folder of other people's files."""
    folder = os.environ.get("RECOCHAIN_TEST_DATA")
    if not folder:
        pytest.skip("RECOCHAIN_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture
def cli(capsys):
    """Runs a command that must succeed, and returns what it printed."""

    def run(*arguments):
        status = execute([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


@pytest.fixture
def refused(capsys):
    """Runs a command that must be refused with one line and leave no file; returns the line."""

    def files():
        return [path for path in Path().rglob("*") if "__pycache__" not in path.parts]

    def run(*arguments):
        before = {path: path.stat().st_size for path in files()}
        status = execute([str(argument) for argument in arguments])
        message = capsys.readouterr().err
        assert status == 2, message
        assert message.count("\n") == 1, message
        assert before == {path: path.stat().st_size for path in files()}
        return message

    return run


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Makes a file once, for all the test processes."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder if worker_id == "master" else folder.parent

    def make(name, *command, execute=execute):
        with FileLock(folder / f"{name}.lock"):
            if not (folder / name).exists():
                assert execute([*map(str, command), "-o", str(folder / name)]) == 0
        return folder / name

    return make


@pytest.fixture(scope="session")
def b_model(made_once):
    """Trained on the first 1,500 events, which leaves 500 that it has never seen."""
    return made_once("b.onnx", "train", "centrality", UU, "--prior", "flat", "--events", ":1500")


def without_bounds_checks(arguments):
    """They make the QMD six times slower, and it has its own tests."""
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "0"}
    return subprocess.call([sys.executable, "-m", "recochain", *arguments], env=environment)


@pytest.fixture(scope="session")
def simulated(made_once):
    """Minimum-bias events of the QMD that no bundled model has seen."""
    command = ("simulate", "cee", "-n", 2000, "--seed", 78)
    return made_once("qmd.root", *command, execute=without_bounds_checks)


@pytest.fixture(scope="session")
def e_model(made_once):
    """Trained on the first 70 events, which leaves 30 that it has never seen."""
    return made_once("e.onnx", "train", "eid", MINIDST, "--events", ":70")

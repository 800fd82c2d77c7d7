import gc
import os
import signal
from pathlib import Path

import pytest

# Before numba loads: every kernel is tested with bounds checks on.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
# As in the command, where idle threads would only spin.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import hypothesis
from filelock import FileLock

from recochain.cli.main import execute
from support import MINIDST, UU, without_bounds_checks

# Collecting among the libraries' million objects finds nothing.
gc.set_threshold(200_000)
# A shell's background job ignores Ctrl-C, and so would the jobs that the tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The same examples on every run, and no limit on time, which a first compilation would break.
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")

# The long files go first, so that the processes end together. The first one makes `simulated`,
# and the second has as much to do without it.
FIRST = (
    "cee/test_bundled.py",
    "test_manual.py",
    "cee/test_centrality.py",
    "cee/test_training.py",
    "generators/test_qmd.py",
    "classes/test_classes.py",
    "test_studies.py",
    "robustness/test_kernels.py",
    "cee/test_evaluate.py",
    "cee/test_simulation.py",
    "production/test_dask.py",
    "production/test_resume.py",
    "production/test_properties.py",
    "mpd/test_evaluate.py",
    "classes/test_public_spectra.py",
)


def pytest_configure(config):
    # Otherwise xdist starts with the files that have the most tests.
    config.option.loadscopereorder = False


def pytest_collection_modifyitems(items):
    places = {Path(__file__).parent / name: place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: places.get(item.path, len(FIRST)))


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
    options = ("--prior", "flat", "--events", ":1500", "--epochs", 25)
    return made_once("b.onnx", "train", "centrality", UU, *options)


@pytest.fixture(scope="session")
def kind_model(made_once, simulated):
    """A briefly trained model of one of the paper's kinds, exported only once."""

    def make(kind):
        size = ("--epochs", 4) if "-ps-" in kind else ("--epochs", 1, "--events", ":70")
        prior = ("--prior", "flat") if "-ps-" in kind else ()
        return made_once(
            f"{kind}.onnx", "train", "centrality", simulated, "--kind", kind, *size, *prior
        )

    return make


@pytest.fixture
def no_export(monkeypatch):
    """For tests of training alone: torch answers for the model, as an export takes seconds."""
    from unexported import skip_exports

    skip_exports(monkeypatch)


@pytest.fixture(scope="session")
def simulated(made_once):
    """Minimum-bias events of the QMD that no bundled model has seen, from newly compiled code."""

    def simulate(arguments):
        return without_bounds_checks(arguments, Path(arguments[-1]).with_suffix(".cache"))

    return made_once("qmd.root", "simulate", "cee", "-n", 2000, "--seed", 78, execute=simulate)


@pytest.fixture(scope="session")
def e_model(made_once):
    """Trained on the first 70 events, which leaves 30 that it has never seen."""
    return made_once("e.onnx", "train", "eid", MINIDST, "--events", ":70")

import pytest

from support import MINIDST, collect
from toy_tracks import NAMING, toy_tracks


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("toy") / "toy.parquet"
    toy_tracks(200_000, seed=1).to_parquet(path)
    return path


@pytest.fixture(scope="session")
def toy_model(made_once, toy_file):
    return made_once("toy.onnx", "train", "eid", toy_file, *NAMING, "--epochs", 8)


@pytest.fixture(scope="session")
def fresh():
    """Tracks that no model has seen."""
    return toy_tracks(300_000, seed=2)


@pytest.fixture(scope="session")
def minidst_tracks():
    return collect([], MINIDST, keep=["Track"])["Track"]

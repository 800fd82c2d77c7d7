import pytest

from support import DATA, UU


@pytest.fixture(scope="session")
def reco_file(made_once):
    """Digis, hits and the bundled model's estimates."""
    return made_once(
        "reco.root", "run", "cee-reco", UU, "--model", "cee-uu-500", "--events", ":300"
    )


@pytest.fixture(scope="session")
def tracks_file(made_once):
    command = ("simulate", "mpd", "--input", DATA / "bibi_urqmd.root", "--seed", 1)
    return made_once("tracks.root", *command)


@pytest.fixture(scope="session")
def stored():
    """Reads a file's collections as awkward arrays."""
    from recochain import Chain, Chunk

    def read(file, *names):
        chunk = Chunk.concatenate(list(Chain(keep=names).iterate(file)))
        return {name: rows.to_awkward() for name, rows in chunk.collections.items()}

    return read


@pytest.fixture(scope="session")
def reco(stored, reco_file):
    return stored(reco_file, "ETofDigi", "ETofHit", "Centrality")


@pytest.fixture(scope="session")
def tracks(stored, tracks_file):
    return stored(tracks_file, "Track")["Track"]

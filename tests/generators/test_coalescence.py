import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from recochain import BoostToTarget, Coalescence, GeneratorSource, QmdSource
from recochain.nuclei import nucleon_numbers
from support import collect, write_tree

P, N, DEUTERON = 2212, 2112, 1000010020


def merged(pdg, **fields):
    columns = dict.fromkeys(("px", "py", "pz", *"xyzt"), [0.0] * len(pdg)) | fields | {"pdg": pdg}
    write_tree("in.root", {"Particle": {name: [values] for name, values in columns.items()}})
    mapping = {f"Particle.{name}": name for name in "xyzt"}
    return collect([Coalescence()], GeneratorSource("in.root", mapping=mapping))["Particle"]


@pytest.mark.parametrize(
    ("pdg", "fields", "expected"),
    [
        ([P, N], {"x": [0, 3.4]}, [DEUTERON]),
        ([P, N], {"z": [0, 3.6]}, [P, N]),
        ([P, N], {"px": [0.16, -0.16]}, [P, N]),
        ([P, 211, N, P, N], {"y": [0, 0, 9, 6, 3]}, [1000020040, 211]),
        ([P, N], {"z": [0, 2.0], "pz": [2.0, 2.0]}, [P, N]),
        ([P, N], {"pz": [2.0, 2.5]}, [DEUTERON]),
        ([P, N], {"x": [0, 10.0], "t": [0, 14.0], "px": [0.938, 0.938]}, [DEUTERON]),
        ([N, N, N], {}, [N, N, N]),
        ([P, P], {}, [P, P]),
        ([N, N, N, P], {}, [1000010030, N]),
        ([P, N, DEUTERON], {}, [DEUTERON, DEUTERON]),
        ([P, N, P, N, P], {}, [1000020040, P]),
        ([P] * 5 + [N] * 4, {}, [1000020040, 1000020040, P]),
    ],
)
def test_what_joins(pdg, fields, expected):
    assert merged(pdg, **fields)["pdg"].tolist() == expected


def test_a_fragment_has_the_momentum_of_its_nucleons_and_its_own_mass():
    fragment = merged([P, N], px=[0.1, 0.2]).to_awkward()[0, 0]
    assert (fragment["px"], fragment["mass"], fragment["charge"]) == pytest.approx(
        (0.3, 1.875613, 1)
    )


def test_clusters_are_the_connected_components():
    rng = np.random.default_rng(0)
    places = rng.uniform(0, 28, (300, 3)).astype(np.float32)
    labels = connected_components(cdist(places, places) < 3.5)[1]
    # Groups of 5, 8 and 9 may be unbound. Protons and neutrons alternate within the others.
    bound = ~np.isin(np.bincount(labels)[labels], (5, 8, 9))
    places, labels = places[bound], np.unique(labels[bound], return_inverse=True)[1]
    rank = np.array([np.count_nonzero(labels[:i] == labels[i]) for i in range(len(labels))])
    found = merged(
        np.where(rank % 2, N, P).tolist(), **dict(zip("xyz", places.T.tolist(), strict=True))
    )
    assert sorted(nucleon_numbers(found["pdg"])) == sorted(np.bincount(labels))


def test_the_frame_hardly_matters():
    source = QmdSource(events=3, seed=1, b=7.0)
    first = collect([Coalescence(), BoostToTarget()], source)["Particle"]
    second = collect([BoostToTarget(), Coalescence()], source)["Particle"]
    assert len(second) == pytest.approx(len(first), rel=0.03)


def test_it_rebuilds_the_spectators_of_a_cascade(public):
    source = GeneratorSource(public / "generators" / "urqmd34_bibi_9gev.f14.gz")
    first = collect([Coalescence()], source)["Particle"].slice(0, 1)
    assert first["charge"].sum() == 166
    assert np.sort(nucleon_numbers(first["pdg"]))[-2] > 30

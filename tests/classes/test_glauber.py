import numpy as np
import pytest

from recochain.classes import glauber
from recochain.classes.glauber import Nucleus, collide
from recochain.classes.tables import Density, load_tables

TABLES = load_tables()
# Pb+Pb at 2.76 TeV, from ALICE (HEPData 7937), by the upper edge of the class.
ALICE_NPART = {5: 382.8, 10: 329.7, 20: 260.5, 30: 186.4, 40: 128.9, 50: 85.0}


def test_participants_in_lead_are_alices():
    lead = Nucleus(208, TABLES.nuclei["Pb208"])
    npart = collide(lead, lead, TABLES.nucleon_nucleon.at(2760), 0).npart
    classes = np.split(npart, [len(npart) * edge // 100 for edge in ALICE_NPART])[:-1]
    assert [part.mean() for part in classes] == pytest.approx(list(ALICE_NPART.values()), rel=0.02)


def test_the_windowed_count_equals_trying_every_pair():
    rng = np.random.default_rng(1)
    pools = [Nucleus(n, TABLES.nuclei["U238"]).draw(10, rng) for n in (63, 238)]
    pairs, b = rng.integers(10, size=(100, 2)), rng.uniform(0, 18, 100)
    counts = np.zeros((2, 100), np.int32)
    glauber._count(*pools, pairs, b, 1.1, counts)

    moved = pools[0][pairs[:, 0]] + np.stack([b, 0 * b], axis=1)[:, None]
    hit = np.linalg.norm(moved[:, :, None] - pools[1][pairs[:, 1], None], axis=-1) < 1.1
    assert 50 < hit.any(axis=(1, 2)).sum() < 100
    assert np.array_equal(counts[0], hit.any(axis=1).sum(axis=1) + hit.any(axis=2).sum(axis=1))
    assert np.array_equal(counts[1], hit.sum(axis=(1, 2)))


def test_a_sphere_has_the_woods_saxon_radius():
    seen = Nucleus(208, Density(radius=6.62, diffuseness=0.546)).draw(
        1000, np.random.default_rng(0)
    )
    mean_square = 3 / 5 * 6.62**2 + 7 / 5 * (np.pi * 0.546) ** 2
    # One of three dimensions, less what centring each nucleus removes.
    assert seen.var(axis=(0, 1)) == pytest.approx(mean_square / 3 * 207 / 208, rel=0.01)


def test_uranium_is_deformed_and_points_anywhere():
    def eccentricity(density):
        seen = Nucleus(238, density).draw(1000, np.random.default_rng(0)) @ [1, 1j]
        return (seen**2).mean(axis=1) / (abs(seen) ** 2).mean(axis=1)

    deformed = TABLES.nuclei["U238"]
    found = eccentricity(deformed)
    chance = eccentricity(deformed.model_copy(update={"beta2": 0, "beta4": 0}))
    # To first order, a nucleus seen from a random side has <e²> = 3 beta2² / (2 pi).
    excess = np.mean(abs(found) ** 2) - np.mean(abs(chance) ** 2)
    assert excess == pytest.approx(3 * deformed.beta2**2 / (2 * np.pi), rel=0.15)
    assert abs(found.mean()) < 0.02


def test_the_seed_decides_the_events(monkeypatch):
    monkeypatch.setattr(glauber, "_TRIALS", 1000)
    monkeypatch.setattr(glauber, "_POOL", 20)
    copper = Nucleus(63, TABLES.nuclei["Cu63"])
    first, again, other = (collide.__wrapped__(copper, copper, 40, s).moments for s in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)

import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import pdist, squareform

from cee_tasks import simulate_cee
from recochain import Chain, Coalescence, ConfigurationError, QmdSource
from recochain.generators.qmd import cross_sections as xs
from recochain.generators.qmd import state
from recochain.generators.qmd.encounters import occupancy
from recochain.generators.qmd.mean_field import EQUATIONS_OF_STATE, new_scratch, update_forces
from recochain.nuclei import nucleon_numbers
from support import assert_same, branches, collect, without_bounds_checks

SKYRME = {"soft": (-0.356, 0.303, 7 / 6), "hard": (-0.124, 0.0705, 2)}


def simulate(events, tasks=(), **options):
    return collect(tasks, QmdSource(events=events, seed=1, **options), keep=["Particle"])


def sums(particles, values):
    return np.bincount(particles.event_index, values, particles.n_events)


def vectors(rows, *names):
    return np.stack([rows[name] for name in names], 1).astype(float)


def potential_energy(places, charge, is_nucleon, eos):
    """The Hamiltonian again, with exact functions in double precision."""
    alpha, beta, gamma = SKYRME[eos]
    overlap = (
        squareform(np.exp(-pdist(places[is_nucleon], "sqeuclidean") / 8))
        / (8 * np.pi) ** 1.5
        / 0.168
    )
    u, isospin = overlap.sum(1), 2 * charge[is_nucleon] - 1
    distance = pdist(places) + 1e-9
    coulomb = 0.00143996 * charge @ squareform(special.erf(distance / 8**0.5) / distance) @ charge
    return (
        np.sum(alpha * u / 2 + beta * u**gamma / (gamma + 1))
        + (0.025 * isospin @ overlap @ isospin + coulomb) / 2
    )


def total_energies(particles, eos):
    return np.array(
        [
            np.hypot(np.linalg.norm(vectors(e, "px", "py", "pz"), axis=1), e["mass"]).sum()
            + potential_energy(vectors(e, *"xyz"), e["charge"].astype(float), e["mass"] > 0.5, eos)
            for e in (particles.slice(i, i + 1) for i in range(particles.n_events))
        ]
    )


def as_state(rows):
    w = np.zeros(state.SIZE, np.float32)
    for name in ("x", "y", "z", "px", "py", "pz", "mass", "charge"):
        w[getattr(state, name.upper()) :][: len(rows)] = rows[name]
    return w


@pytest.mark.parametrize(
    ("options", "baryons", "charge"),
    [
        ({"b": 1.0}, 476, 184),
        ({"b": 6.0, "eos": "hard", "deformed": True}, 476, 184),
        ({"b": 0.0, "beam_energy": 1.2}, 476, 184),
        ({"b": 2.0, "beam_energy": 0.2, "projectile": "C", "target": "208Pb"}, 220, 88),
        ({"b": 0.0, "beam_energy": 1.0, "projectile": "p", "target": "Ca-48"}, 49, 21),
    ],
)
def test_conservation_laws(options, baryons, charge):
    before, after = simulate(4, duration=0, **options), simulate(4, **options)
    merged = simulate(4, [Coalescence()], **options)["Particle"]
    assert after["Event"]["collisions"].sum() > 0
    for particles in (after["Particle"], merged):
        assert set(sums(particles, nucleon_numbers(particles["pdg"]))) == {baryons}
        assert set(sums(particles, particles["charge"])) == {charge}
        for name in ("px", "py", "pz"):
            start = sums(before["Particle"], before["Particle"][name])
            np.testing.assert_allclose(sums(particles, particles[name]), start, atol=2e-3)
    eos = options.get("eos", "soft")
    drift = (
        total_energies(after["Particle"], eos) - total_energies(before["Particle"], eos)
    ) / baryons
    assert abs(drift).max() < 1e-3
    np.testing.assert_allclose(after["Event"]["energy_drift"], drift, atol=1e-4)


@pytest.mark.parametrize("eos", SKYRME)
def test_forces_are_the_gradient_of_the_hamiltonian(eos):
    rows = simulate(1, b=1.0, duration=14, eos=eos, projectile="Ca", target="Ca", beam_energy=0.2)[
        "Particle"
    ]
    w, n = as_state(rows), len(rows)
    update_forces(w, 80, n, EQUATIONS_OF_STATE[eos], new_scratch(80))
    places, rest = vectors(rows, *"xyz"), (rows["charge"].astype(float), rows["mass"] > 0.5, eos)
    for i in range(0, 80, 9):
        shift = np.zeros_like(places)
        shift[i, 1] = 1e-4
        slope = (
            potential_energy(places + shift, *rest) - potential_energy(places - shift, *rest)
        ) / 2e-4
        assert w[state.FY + i] == pytest.approx(-slope, abs=5e-5)


@pytest.mark.parametrize("eos", SKYRME)
@pytest.mark.parametrize(("name", "size", "radius"), [("U", 238, 5.86), ("Ca", 40, 3.48)])
def test_a_lone_nucleus_has_its_size_and_stays_bound(eos, name, size, radius):
    """`radius` is the measured charge radius."""
    options = {"b": 100.0, "eos": eos, "projectile": name, "target": name, "beam_energy": 0.2}
    start = simulate(6, duration=0, **options)["Particle"]
    across = start["x"].reshape(12, size).var(1).mean()
    assert np.sqrt(3 * (across + state.PACKET_VARIANCE)) == pytest.approx(radius, rel=0.1)
    end = simulate(6, [Coalescence()], **options)
    assert (end["Event"]["collisions"] == 0).all()
    left = np.sort(nucleon_numbers(end["Particle"]["pdg"]))[-12:] / size
    assert left.mean() > 0.96
    assert left.min() > 0.93


def test_a_nucleus_has_its_binding_energy():
    rows = simulate(1, b=100.0, duration=0, target="p")["Particle"]
    gamma = np.cosh(0.9915 / 2)
    places, p = vectors(rows, *"xyz")[:238] * [1, 1, gamma], vectors(rows, "px", "py", "pz")[:238]
    kinetic = (((p - p.mean(0)) / [1, 1, gamma]) ** 2).sum() / (2 * 0.938)
    potential = potential_energy(
        places, rows["charge"][:238].astype(float), np.ones(238, bool), "soft"
    )
    assert (kinetic + potential) / 238 == pytest.approx(-0.00757, abs=1e-4)


def test_deformed_uranium_is_a_cigar_that_points_anywhere():
    def axes(deformed):
        rows = simulate(30, b=100.0, duration=0, deformed=deformed)["Particle"]
        places = vectors(rows, *"xyz").reshape(60, 238, 3) * [1, 1, np.cosh(0.9915 / 2)]
        values, directions = np.linalg.eigh([np.cov(nucleus.T) for nucleus in places])
        return np.sqrt(values[:, 2] / values[:, :2].mean(1)).mean(), abs(directions[:, 2, 2])

    ratio, cos_theta = axes(True)
    assert ratio == pytest.approx(1.32, abs=0.06)
    assert axes(False)[0] < 1.12
    assert stats.kstest(cos_theta, "uniform").pvalue > 1e-3


def test_cross_sections_have_their_published_values():
    p = 1.0901
    found = [f(p, like) for f in (xs.elastic, xs.delta_production) for like in (True, False)]
    assert found == pytest.approx([24.3, 29.7, 5.4, 4.1], abs=0.06)
    assert xs.delta_production(0.79, True) == 0
    assert 190 < max(map(xs.pion_nucleon, np.linspace(1.1, 1.4, 300))) < xs.LARGEST_PION_NUCLEON
    assert [xs.pion_share(1, charge) for charge in (1, 0, -1)] == pytest.approx([1, 2 / 3, 1 / 3])
    assert xs.delta_mass(xs.share_of_deltas_below(1.2)) == pytest.approx(1.2)


def test_the_fermi_sea_blocks_and_the_space_above_it_does_not():
    rows = simulate(1, b=100.0, duration=0, beam_energy=0.2)["Particle"]
    w, drift = as_state(rows), float(rows["pz"][:238].mean())
    places = vectors(rows, *"xyz")[:238]
    inner = np.argsort(np.linalg.norm(places - places.mean(0), axis=1))[:40]
    inside, above = (
        np.mean([occupancy(w, 476, i, i, (px, 0.0, drift), 0) for i in inner])
        for px in (0.05, 0.45)
    )
    assert inside > 0.7 > 0.01 > above


@pytest.mark.parametrize(
    ("options", "cdf"),
    [({}, lambda b: (b / 15.9) ** 2), ({"b": "flat", "b_range": (2, 4)}, lambda b: (b - 2) / 2)],
)
def test_b_and_the_reaction_plane_have_their_distributions(options, cdf):
    events = simulate(500, duration=0, **options)
    b, plane = events["Event"]["b"], events["Event"]["reaction_plane"]
    assert stats.kstest(b, cdf).pvalue > 1e-3
    assert stats.kstest(plane, "uniform", (0, 2 * np.pi)).pvalue > 1e-3
    centres = (events["Particle"]["x"] + 1j * events["Particle"]["y"]).reshape(500, 2, 238).mean(2)
    np.testing.assert_allclose(centres[:, 0] - centres[:, 1], b * np.exp(1j * plane), atol=1e-3)


def test_the_grid_is_the_papers():
    b = simulate(2000, duration=0, b="grid", projectile="p", target="p")["Event"]["b"]
    np.testing.assert_allclose(np.unique(b), np.arange(121) / 10, atol=1e-6)


def test_gold_at_400_mev_has_the_known_features():
    gold = {"projectile": "Au", "target": "Au", "beam_energy": 0.4}
    pdg = simulate(60, [Coalescence()], b=1.0, **gold)["Particle"]["pdg"]
    each = {
        code: np.count_nonzero(pdg == code) / 60
        for code in (-211, 211, 2212, 1000010020, 1000010030)
    }
    assert 1.8 < each[-211] / each[211] < 4
    assert 4 < 1.5 * (each[-211] + each[211]) < 16
    assert each[2212] > each[1000010020] > each[1000010030] > 3
    events = simulate(20, b=6.0, **gold)
    rows = events["Particle"]
    in_plane = (rows["px"] + 1j * rows["py"]) * np.exp(
        -1j * events["Event"]["reaction_plane"][rows.event_index]
    )
    forward = (rows["mass"] > 0.5) & (rows["pz"] > 0.2)
    assert 0.03 < in_plane.real[forward].mean() < 0.15, "the projectile's side bounces off"


def test_events_depend_on_seed_and_index_alone():
    def run(output, seed=1, **options):
        source = QmdSource(events=12, seed=seed, projectile="Ca", target="Ca")
        Chain(keep=["Particle"]).run(source, output, **options)
        return branches(output)

    reference = run("a.root")
    assert_same(run("b/", chunk=2, workers=2, events=(3, 11)), reference[3:11])
    assert not set(run("c.root", seed=2)["Event_uid"]) & set(reference["Event_uid"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_energy": 500}, "beam_energy=500"),
        ({"beam_energy": 0.05}, "beam_energy=0.05"),
        ({"target": "Uuu"}, "not a known nucleus"),
        ({"target": "Sn"}, "like U238"),
        ({"projectile": "U999"}, "not a known nucleus"),
        ({"b": -1}, "between 0 and 100"),
        ({"b": 3, "b_range": (0, 5)}, "not both"),
        ({"deformed": True, "projectile": "Au", "target": "Au"}, "only U238"),
    ],
)
def test_what_is_out_of_range_is_refused(options, message):
    with pytest.raises(ConfigurationError, match=message):
        QmdSource(events=1, seed=1, **options)


def test_code_that_was_just_compiled_gives_the_same_events_as_cached_code(simulated):
    cold = branches(simulated)
    cold = cold[: np.flatnonzero(cold["Event_b"] < 4)[1] + 1]  # up to the second central event
    command = ["simulate", "cee", "-n", str(len(cold)), "--seed", "78", "-o", "warm.root"]
    cache = simulated.with_suffix(".cache")
    assert any(cache.rglob("*.nbi"))
    assert without_bounds_checks(command, cache) == 0
    assert_same(cold, branches("warm.root"))
    # Bounds checks stop all vectorising, so this stands for another processor.
    simulate_cee("checked.root", len(cold), seed=78)
    assert_same(branches("checked.root"), branches("warm.root"))

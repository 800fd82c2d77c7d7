"""Delta -> N pi, and pi N -> Delta."""

import math

import numpy as np

from recochain.generators.qmd import cross_sections as xs
from recochain.generators.qmd.encounters import occupancy, pair_frame, previous_partner
from recochain.generators.qmd.mean_field import cost_of_charge
from recochain.generators.qmd.state import (
    CAPACITY,
    CHARGE,
    COLLISIONS,
    FX,
    HBAR,
    LABEL,
    LANES,
    MASS,
    NUCLEON_MASS,
    PION_MASS,
    PX,
    SIZE,
    X,
    get,
    is_delta,
    put,
    set_particle,
)
from recochain.jit import helper
from recochain.vectors import boosted, direction, dot, energy_of, pair_momentum, plus, scaled


@helper
def decay_deltas(w: np.ndarray, baryons: int, n: int, step: float, rng: np.random.Generator) -> int:
    """Returns the new number of particles. With an infinite `step`, every Delta decays."""
    for i in range(baryons):
        mass: float = np.float64(w[MASS + i])
        if not is_delta(mass):
            continue
        p, charge = get(w, PX, i), int(w[CHARGE + i])
        energy = energy_of(p, mass)
        is_forced = step == np.inf
        if not is_forced and rng.random() < math.exp(
            -xs.delta_width(mass) * mass / energy * step / HBAR
        ):
            continue
        proton_share = xs.pion_share(1, charge - 1) if charge >= 0 else 0.0
        nucleon_charge = int(rng.random() < proton_share)
        # The pion carries charge away, and the symmetry energy that this frees goes to the pair.
        with_freed = energy + (charge - nucleon_charge) * cost_of_charge(w, baryons, i)
        if with_freed > energy_of(p, xs.LIGHTEST_DELTA):
            energy, mass = with_freed, math.sqrt(with_freed**2 - dot(p, p))
        size = pair_momentum(mass, NUCLEON_MASS, PION_MASS)
        at_rest = scaled(direction(rng.random(), rng.random()), size)
        nucleon = boosted(at_rest, energy_of(at_rest, NUCLEON_MASS), scaled(p, 1 / energy))
        if not is_forced and rng.random() < occupancy(w, baryons, i, i, nucleon, nucleon_charge):
            continue
        if n + LANES >= CAPACITY:
            raise OverflowError("more pions than the QMD has room for")
        label = int(w[LABEL + i])  # shared, so that the two do not merge again at once
        set_particle(w, i, nucleon, NUCLEON_MASS, nucleon_charge, label)
        set_particle(w, n, plus(p, nucleon, -1.0), PION_MASS, charge - nucleon_charge, label)
        put(w, X, n, get(w, X, i))
        put(w, FX, n, (0.0, 0.0, 0.0))
        w[COLLISIONS + n] = 1
        n += 1
    return n


@helper
def absorb_pions(w: np.ndarray, baryons: int, n: int, step: float, label: int) -> int:
    """Returns the new number of particles. The new Deltas are labelled from `label` on."""
    before = n
    for i in range(n - 1, baryons - 1, -1):
        j = previous_partner(w, i, 0, baryons, xs.LARGEST_PION_NUCLEON, step)
        while j >= 0 and not _absorbs(w, baryons, i, j, label + before - n):
            j = previous_partner(w, i, 0, j, xs.LARGEST_PION_NUCLEON, step)
        if j >= 0:
            n -= 1
            # The Delta inherits the force, to conserve momentum. The last pion fills the gap.
            put(w, FX, j, plus(get(w, FX, j), get(w, FX, i)))
            for row in range(0, SIZE, CAPACITY):
                w[row + i] = w[row + n]
    return n


@helper
def _absorbs(w: np.ndarray, baryons: int, pion: int, nucleon: int, label: int) -> bool:
    if is_delta(w[MASS + nucleon]):
        return False
    mass, _, _, needed = pair_frame(w, pion, nucleon)
    charges = int(w[CHARGE + nucleon]), int(w[CHARGE + pion])
    if needed > xs.pion_share(charges[0], charges[1]) * xs.pion_nucleon(mass):
        return False
    p = plus(get(w, PX, pion), get(w, PX, nucleon))
    energy = energy_of(p, mass) - charges[1] * cost_of_charge(w, baryons, nucleon)
    if energy <= energy_of(p, xs.LIGHTEST_DELTA):
        return False
    mass = math.sqrt(energy**2 - dot(p, p))
    set_particle(w, nucleon, p, mass, charges[0] + charges[1], label)
    w[COLLISIONS + nucleon] += 1
    return True

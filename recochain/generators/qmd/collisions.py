"""Baryon-baryon collisions: elastic, NN -> N Delta, and N Delta -> NN."""

import math

import numpy as np

from recochain.generators.qmd import cross_sections as xs
from recochain.generators.qmd.encounters import FM2_PER_MB, occupancy, pair_frame, previous_partner
from recochain.generators.qmd.ordering import first_within
from recochain.generators.qmd.state import (
    CHARGE,
    COLLISIONS,
    MASS,
    NUCLEON_MASS,
    is_delta,
    set_particle,
)
from recochain.jit import helper
from recochain.vectors import Vector, boosted, dot, energy_of, pair_momentum, scaled, turned

# Below this kinetic energy in the pair's frame, elastic scattering is left to the mean field.
_SOFTEST_COLLISION = 0.02
_FARTHEST_COLLISION = math.sqrt(xs.LARGEST_BARYON_BARYON * FM2_PER_MB / math.pi)


@helper
def collide_baryons(
    w: np.ndarray, baryons: int, step: float, label: int, rng: np.random.Generator
) -> int:
    """Do this step's collisions, labelling their products from `label` on. Returns how many."""
    # Two baryons close in at twice the speed of light at most.
    first = first_within(w, baryons, math.hypot(_FARTHEST_COLLISION, step))
    done = 0
    for i in range(1, baryons):
        j = previous_partner(w, i, first[i], i, xs.LARGEST_BARYON_BARYON, step)
        while j >= 0:
            if _collide(w, baryons, i, j, label + done, rng):
                done += 1
            j = previous_partner(w, i, first[i], j, xs.LARGEST_BARYON_BARYON, step)
    return done


@helper
def _collide(
    w: np.ndarray, baryons: int, i: int, j: int, label: int, rng: np.random.Generator
) -> bool:
    if is_delta(w[MASS + j]):
        i, j = j, i
    masses: tuple[float, float] = np.float64(w[MASS + i]), np.float64(w[MASS + j])
    charges = int(w[CHARGE + i]), int(w[CHARGE + j])
    energy, beta, momentum, needed = pair_frame(w, i, j)
    kinetic = energy - masses[0] - masses[1]
    deltas = int(is_delta(masses[0])) + int(is_delta(masses[1]))
    if kinetic < (1e-6 if deltas == 1 else _SOFTEST_COLLISION):
        return False
    # A Delta scatters like a proton on a proton with the same kinetic energy.
    p, like = xs.lab_momentum(2 * NUCLEON_MASS + kinetic), deltas > 0 or charges[0] == charges[1]
    elastic, inelastic = xs.elastic(p, like) * (kinetic >= _SOFTEST_COLLISION), 0.0
    if deltas == 0 and energy > NUCLEON_MASS + xs.LIGHTEST_DELTA:
        inelastic = xs.delta_production(p, like)
    elif deltas == 1:
        inelastic = xs.delta_absorption(energy, masses[0], charges[0], charges[1])
    # The cap cuts the elastic part first, or it would suppress absorption but not production.
    inelastic = min(inelastic, xs.LARGEST_BARYON_BARYON)
    elastic = min(elastic, xs.LARGEST_BARYON_BARYON - inelastic)
    if needed >= elastic + inelastic:
        return False

    total_charge = charges[0] + charges[1]
    if rng.random() * (elastic + inelastic) < elastic:
        slope = xs.elastic_slope(p, like)
        # np scattering has a backward peak too, from charge exchange.
        if not like and rng.random() * (1 + max(1.0, (p / 0.8) ** 2)) < 1:
            momentum = scaled(momentum, -1.0)
    elif deltas == 0:
        slope = xs.delta_slope(p)
        if rng.random() < 0.5:
            i, j, momentum = j, i, scaled(momentum, -1.0)
        reachable = xs.share_of_deltas_below(energy - NUCLEON_MASS)
        masses = xs.delta_mass(rng.random() * reachable), NUCLEON_MASS
        nucleon_charge = int(rng.random() < xs.delta_share(total_charge - 1, 1))
        charges = total_charge - nucleon_charge, nucleon_charge
    else:
        slope, masses = xs.delta_slope(xs.lab_momentum(energy)), (NUCLEON_MASS, NUCLEON_MASS)
        first_charge = int(rng.random() < total_charge / 2)
        charges = first_charge, total_charge - first_charge

    outgoing = _deflected(momentum, pair_momentum(energy, masses[0], masses[1]), slope, rng)
    first = boosted(outgoing, energy_of(outgoing, masses[0]), beta)
    second = boosted(scaled(outgoing, -1.0), energy_of(outgoing, masses[1]), beta)
    if not is_delta(masses[0]) and rng.random() < occupancy(w, baryons, i, j, first, charges[0]):
        return False
    if not is_delta(masses[1]) and rng.random() < occupancy(w, baryons, j, i, second, charges[1]):
        return False
    set_particle(w, i, first, masses[0], charges[0], label)
    set_particle(w, j, second, masses[1], charges[1], label)
    w[COLLISIONS + i] += 1
    w[COLLISIONS + j] += 1
    return True


@helper
def _deflected(incoming: Vector, outgoing: float, slope: float, rng: np.random.Generator) -> Vector:
    """A momentum of size `outgoing`, at an angle drawn from exp(slope * t)."""
    size = math.sqrt(dot(incoming, incoming))
    steepness = max(2 * slope * size * outgoing, 1e-9)
    cos_theta = 1 + math.log1p(rng.random() * math.expm1(-2 * steepness)) / steepness
    return scaled(turned(scaled(incoming, 1 / size), cos_theta, 2 * np.pi * rng.random()), outgoing)

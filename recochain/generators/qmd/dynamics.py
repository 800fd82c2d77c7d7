"""One collision, from two approaching nuclei to free nucleons and pions."""

import math

import numpy as np

from recochain.generators.qmd.collisions import collide_baryons
from recochain.generators.qmd.mean_field import Skyrme, new_scratch, update_forces
from recochain.generators.qmd.nucleus import Nucleus, ground_state
from recochain.generators.qmd.ordering import sort_along_beam
from recochain.generators.qmd.pions import absorb_pions, decay_deltas
from recochain.generators.qmd.state import (
    CHARGE,
    FX,
    FY,
    FZ,
    MASS,
    NUCLEON_MASS,
    PX,
    PY,
    PZ,
    VX,
    VY,
    VZ,
    X,
    Y,
    Z,
    get,
    new_state,
    put,
    set_particle,
)
from recochain.jit import helper, kernel
from recochain.vectors import boosted, energy_of, plus

# Between the outermost packets at the start, in fm. The nuclear force is negligible there.
_START_GAP = 3.0
_STEPS_PER_SORT = 4


@kernel
def approaching(
    projectile: Nucleus,
    target: Nucleus,
    skyrme: Skyrme,
    rapidity: float,
    b: float,
    plane: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """Two nuclei at +-`rapidity` along z. The projectile is displaced towards `plane`."""
    w, gamma, start = new_state(), math.cosh(rapidity), 0
    for sign, nucleus in ((1.0, projectile), (-1.0, target)):
        at_rest, n = ground_state(nucleus, skyrme, rng), nucleus.nucleons
        front = 0.0
        for i in range(n):
            front = max(front, sign * at_rest[Z + i] / gamma)
        shift = (b / 2 * math.cos(plane), b / 2 * math.sin(plane), -front - _START_GAP / 2)
        for i in range(n):
            x, y, z = get(at_rest, X, i)
            put(w, X, start + i, plus((x, y, z / gamma), shift, sign))
            # A bound nucleon carries the mass's share of the beam momentum, whatever its motion.
            p = boosted(get(at_rest, PX, i), NUCLEON_MASS, (0.0, 0.0, sign * math.tanh(rapidity)))
            set_particle(w, start + i, p, NUCLEON_MASS, at_rest[CHARGE + i], -1 - (sign < 0))
        start += n
    return w


@kernel
def evolve(
    w: np.ndarray, baryons: int, skyrme: Skyrme, steps: np.ndarray, rng: np.random.Generator
) -> tuple[int, int, float]:
    """Leapfrog through `steps`. Returns the number of particles, the number of baryon-baryon
    collisions, and the change in total energy."""
    scratch, n, collisions, labels = new_scratch(baryons), baryons, 0, 0
    initial = update_forces(w, baryons, n, skyrme, scratch) + _total_energy(w, n)
    for index, step in enumerate(steps):
        if index % _STEPS_PER_SORT == 0:
            sort_along_beam(w, baryons)
        _kick(w, n, step / 2)
        for i in range(n):
            w[X + i] += step * w[VX + i]
            w[Y + i] += step * w[VY + i]
            w[Z + i] += step * w[VZ + i]
        update_forces(w, baryons, n, skyrme, scratch)
        _kick(w, n, step / 2)
        # Positions and momenta are now at one time, so that collisions conserve the energy.
        window = (step + steps[min(index + 1, len(steps) - 1)]) / 2
        done = collide_baryons(w, baryons, window, labels, rng)
        left = absorb_pions(w, baryons, n, window, labels + done)
        collisions, labels = collisions + done, labels + done + n - left
        n = decay_deltas(w, baryons, left, window, rng)
    n = decay_deltas(w, baryons, n, np.inf, rng)
    return (
        n,
        collisions,
        update_forces(w, baryons, n, skyrme, scratch) + _total_energy(w, n) - initial,
    )


@helper
def _kick(w: np.ndarray, n: int, duration: float) -> None:
    time = np.float32(duration)
    for i in range(n):
        px, py, pz = (
            w[PX + i] + time * w[FX + i],
            w[PY + i] + time * w[FY + i],
            w[PZ + i] + time * w[FZ + i],
        )
        per_energy = np.float32(1) / np.sqrt(w[MASS + i] ** 2 + px * px + py * py + pz * pz)
        w[PX + i], w[PY + i], w[PZ + i] = px, py, pz
        w[VX + i], w[VY + i], w[VZ + i] = px * per_energy, py * per_energy, pz * per_energy


@helper
def _total_energy(w: np.ndarray, n: int) -> float:
    total = 0.0
    for i in range(n):
        total += energy_of(get(w, PX, i), w[MASS + i])
    return total

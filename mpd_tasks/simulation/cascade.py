"""Follows each generated particle through its decays, conversions and bremsstrahlung.

A family is a generated particle and all that comes from it. Each is followed once as in nature;
these rows are `real`, and they alone occupy the detector. To enhance electrons it is followed
again in trials that favour them, and the trials' electrons then stand in for the real ones.
"""

import math
from typing import Any

import numpy as np

from mpd_tasks.simulation.channels import ELECTRON, NONE, PHOTON, POSITRON
from mpd_tasks.simulation.helix import advance, momentum, path_to, transverse
from mpd_tasks.simulation.kinematics import kept_share, pair_share, three_body, two_body
from mpd_tasks.simulation.sampling import weight_at
from recochain.jit import helper, kernel
from recochain.streams import uniform
from recochain.vectors import Vector, scaled

# A particle starts at (x, y, z) at `time`, and ends after `path`.
ROW = np.dtype(
    [
        *((name, float) for name in ("px", "py", "pz", "x", "y", "z", "time", "path", "weight")),
        *((name, np.int32) for name in ("species", "family")),
        *((name, bool) for name in ("real", "conversion")),
    ],
    align=True,
)
# No decay in the table makes half as many.
LARGEST_FAMILY = 128
_PAIR_LENGTHS = 9 / 7
# Shorter flights reach no detector, and longer ones are those of curling particles.
_SHORTEST_PATH, _LONGEST_PATH = 1.0, 600.0


@kernel
def follow(
    primaries: np.ndarray,
    keys: np.ndarray,
    trials: np.ndarray,
    targets: np.ndarray,
    species: np.ndarray,
    channels: np.ndarray,
    layers: np.ndarray,
    space: Any,
    family: np.ndarray,
    out: np.ndarray,
) -> int:
    """Follows each primary as in nature if it is `real`, or else about `trials` times. Returns
    the number of rows, of which `out` gets those that it has room for."""
    n_out = 0
    for i in range(len(primaries)):
        state, u = uniform(keys[i])
        for _ in range(int(trials[i] + u)):
            family[0] = primaries[i]
            family[0].weight = 1 / trials[i]
            n, j = 1, 0
            while j < n:
                row = family[j]
                kind = species[row.species]
                j += 1
                if row.species == PHOTON:
                    state, n = _convert(state, row, layers, space, family, n)
                elif kind.last > kind.first and (row.real or kind.feeds_electrons):
                    state, n = _decay(state, row, species, channels, space, family, n)
                is_electron = ELECTRON <= row.species <= POSITRON
                if not (row.real or is_electron) or row.path < _SHORTEST_PATH:
                    continue
                if not row.real:
                    state, u = uniform(state)
                    target = weight_at(targets, momentum(row))
                    if u * target > row.weight:
                        continue
                    row.weight = max(row.weight, target)
                if is_electron:
                    state = _radiate(state, row, kind, layers, space)
                if n_out < len(out):
                    out[n_out] = row
                n_out += 1
    return n_out


@helper
def _set(row: Any, species: int, p: Vector) -> None:
    row.species, row.path = species, np.inf
    row.px, row.py, row.pz = p


@helper
def _crossing(row: Any, bend: float, layer: Any, space: Any) -> tuple[float, float]:
    """The path to a layer, and the radiation lengths that are met in it."""
    path, cosine = path_to(row, bend, layer.radius)
    p = momentum(row)
    if not abs(row.z + path * row.pz / p) < space.half_length:
        return np.inf, 0.0
    return path, layer.radiation * p / transverse(row) / max(cosine, 0.1)


@helper
def _convert(
    state: np.uint64, row: Any, layers: np.ndarray, space: Any, family: np.ndarray, n: int
) -> tuple[np.uint64, int]:
    """In a trial the photon always converts where its pair may be tracked, with the chance of
    that as its weight."""
    chance = 1.0
    if not row.real:
        total = 0.0
        for k in range(len(layers)):
            if layers[k].radius < space.tpc_end:
                total += _crossing(row, 0.0, layers[k], space)[1]
        chance = -math.expm1(-total / _PAIR_LENGTHS)
    state, u = uniform(state)
    left = -_PAIR_LENGTHS * math.log1p(-u * chance)
    for k in range(len(layers) if chance > 0 else 0):
        path, radiation = _crossing(row, 0.0, layers[k], space)
        left -= radiation
        if left < 0:
            row.path, p = path, (row.px, row.py, row.pz)
            family[n] = row
            advance(family[n], 0.0, 0.0, path)
            family[n].weight *= chance
            family[n].conversion = True
            family[n + 1] = family[n]
            state, share = pair_share(state)
            _set(family[n], ELECTRON, scaled(p, share))
            _set(family[n + 1], POSITRON, scaled(p, 1 - share))
            return state, n + 2
    return state, n


@helper
def _decay(
    state: np.uint64,
    row: Any,
    species: np.ndarray,
    channels: np.ndarray,
    space: Any,
    family: np.ndarray,
    n: int,
) -> tuple[np.uint64, int]:
    kind = species[row.species]
    state, u = uniform(state)
    row.path = -math.log(u) * kind.decay_length * momentum(row) / kind.mass
    if row.path > _LONGEST_PATH:
        return state, n
    family[n] = row
    end = family[n]
    advance(end, kind.charge * space.bend, kind.mass, row.path)
    if end.x**2 + end.y**2 > space.radius**2 or abs(end.z) > space.half_length:
        return state, n
    state, u = uniform(state)
    channel = channels[kind.first]
    for k in range(kind.first, kind.last):
        channel = channels[k]
        u -= channel.chance if row.real else channel.favoured
        if u < 0:
            break
    if not row.real:
        end.weight *= channel.chance / channel.favoured
    family[n + 1] = family[n + 2] = end
    a = b = c = (end.px, end.py, end.pz)
    first, second = species[channel.a].mass, species[channel.b].mass
    if channel.c != NONE:
        state, a, b, c = three_body(state, a, kind.mass, first, second, species[channel.c].mass)
    elif channel.b != NONE:
        state, a, b = two_body(state, a, kind.mass, first, second)
    _set(family[n], channel.a, a)
    _set(family[n + 1], channel.b, b)
    _set(family[n + 2], channel.c, c)
    return state, n + 1 + (channel.b != NONE) + (channel.c != NONE)


@helper
def _radiate(state: np.uint64, row: Any, kind: Any, layers: np.ndarray, space: Any) -> np.uint64:
    """Before the TPC, an electron starts anew in each layer with what it has kept."""
    bend = kind.charge * space.bend
    for k in range(len(layers)):
        if layers[k].radius < space.tpc_start:
            path, radiation = _crossing(row, bend, layers[k], space)
            if radiation > 0:
                advance(row, bend, kind.mass, path)
                state, kept = kept_share(state, radiation)
                _set(row, row.species, scaled((row.px, row.py, row.pz), kept))
    return state

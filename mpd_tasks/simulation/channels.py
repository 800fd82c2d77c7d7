"""Which particles decay into what, as arrays for the kernel."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mpd_tasks.simulation.records import records
from recochain.nuclei import decay_lengths, masses_and_charges

# The kernel knows these by their place among the species.
PHOTON, ELECTRON, POSITRON = range(3)
NONE = -1
_FIRST_SPECIES = (22, 11, -11)
_OWN_ANTIPARTICLES = (22, 111, 113, 130, 221, 223, 310, 331, 333)
_NU = 12  # of any flavour
# A channel that makes electrons itself is tried so much more often than in nature, since a photon
# converts only about once in as many times.
_ELECTRON_FAVOUR = 40.0

# The PDG's larger branching ratios, scaled to a sum of 1. (11, -11, 22) is a Dalitz decay.
DECAYS: dict[int, dict[tuple[int, ...], float]] = {
    111: {(22, 22): 0.98823, (11, -11, 22): 0.01174},
    221: {
        (22, 22): 0.3936,
        (111, 111, 111): 0.3257,
        (211, -211, 111): 0.2302,
        (211, -211, 22): 0.0428,
        (11, -11, 22): 0.0069,
    },
    223: {(211, -211, 111): 0.892, (111, 22): 0.0835, (211, -211): 0.0153},
    331: {(211, -211, 221): 0.425, (211, -211, 22): 0.295, (111, 111, 221): 0.224, (22, 22): 0.023},
    211: {(-13, _NU): 1.0},
    311: {(310,): 0.5, (130,): 0.5},
    310: {(211, -211): 0.692, (111, 111): 0.3069},
    130: {
        **dict.fromkeys([(211, 11, _NU), (-211, -11, _NU)], 0.4055 / 2),
        **dict.fromkeys([(211, 13, _NU), (-211, -13, _NU)], 0.2704 / 2),
        (111, 111, 111): 0.1952,
        (211, -211, 111): 0.1254,
    },
    321: {
        (-13, _NU): 0.6356,
        (211, 111): 0.2067,
        (211, 211, -211): 0.0558,
        (111, -11, _NU): 0.0507,
        (111, -13, _NU): 0.0335,
        (211, 111, 111): 0.0176,
    },
    3122: {(2212, -211): 0.641, (2112, 111): 0.359},
    3222: {(2212, 111): 0.5157, (2112, 211): 0.4831},
    3212: {(3122, 22): 1.0},
    3112: {(2112, -211): 1.0},
    3322: {(3122, 111): 1.0},
    3312: {(3122, -211): 1.0},
    3334: {(3122, -321): 0.678, (3322, -211): 0.236, (3312, 111): 0.086},
}


class Tables(NamedTuple):
    """Species i has the `channels` from `first` to `last`. `decay_length` is c times its lifetime.
    `chance` is a channel's branching ratio, and `favoured` its share when electrons are sought."""

    species: np.ndarray
    channels: np.ndarray


def _anti(code: int) -> int:
    return code if code in (*_OWN_ANTIPARTICLES, _NU) else -code


@cache
def _all_decays() -> dict[int, dict[tuple[int, ...], float]]:
    mirrored = {
        _anti(code): {tuple(map(_anti, products)): ratio for products, ratio in channels.items()}
        for code, channels in DECAYS.items()
    }
    return mirrored | DECAYS


def _feeds_electrons(code: int) -> bool:
    channels = _all_decays().get(code, ())
    return code in _FIRST_SPECIES or any(_feeds_electrons(c) for each in channels for c in each)


def is_unknown_resonance(codes: np.ndarray) -> np.ndarray:
    """Those that decay before the beam pipe, in a way that the table lacks."""
    known = [*_all_decays(), *_FIRST_SPECIES, 12, -12, 14, -14, 16, -16]
    return ~np.isin(codes, known) & (decay_lengths(codes) < 1)


def tables_for(codes: np.ndarray) -> tuple[Tables, np.ndarray]:
    """The tables for these particles and all that they decay into, and each one's species."""
    decays = _all_decays()
    products = {code for channels in decays.values() for each in channels for code in each}
    others = {*decays, *products, *np.unique(codes).tolist()} - {*_FIRST_SPECIES}
    listed = np.array([*_FIRST_SPECIES, *sorted(others)])
    place = {code: index for index, code in enumerate(listed.tolist())}
    channels, first = [], [0]
    for code in place:
        own = decays.get(code, {})
        favoured = {k: v * (_ELECTRON_FAVOUR if {11, -11} & {*k} else 1) for k, v in own.items()}
        for each, ratio in own.items():
            a, b, c = [*(place[product] for product in each), NONE, NONE][:3]
            shares = ratio / sum(own.values()), favoured[each] / sum(favoured.values())
            channels.append((a, b, c, *shares))
        first.append(len(channels))
    mass, charge = masses_and_charges(listed)
    species = {
        "pdg": listed,
        "mass": mass,
        "charge": charge,
        "decay_length": np.where(np.diff(first) > 0, decay_lengths(listed), np.inf),
        "first": first[:-1],
        "last": first[1:],
        "feeds_electrons": list(map(_feeds_electrons, place)),
    }
    kinds = [("a", int), ("b", int), ("c", int), ("chance", float), ("favoured", float)]
    order = np.argsort(listed)
    tables = Tables(records(species), np.array(channels, kinds))
    return tables, order[np.searchsorted(listed[order], codes)]

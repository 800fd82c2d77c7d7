"""The minimum-spanning-tree search for clusters of nucleons."""

import numpy as np

from recochain.jit import helper, kernel
from recochain.vectors import boosted, dot, energy_of, plus, scaled


@kernel
def find_clusters(
    offsets: np.ndarray,
    is_proton: np.ndarray,
    table: np.ndarray,
    distance: float,
    momentum: float,
) -> np.ndarray:
    """For each nucleon, the first member of its cluster. `table` has the rows x, y, z, t, px,
    py, pz and mass."""
    leader = np.arange(len(is_proton))
    x, y, z, t, px, py, pz, mass = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
        table[6],
        table[7],
    )
    energy = np.sqrt(mass * mass + px * px + py * py + pz * pz)
    vx, vy = px / energy, py / energy
    apart = np.empty(len(x))
    for event in range(len(offsets) - 1):
        start, stop = np.uint64(offsets[event]), np.uint64(offsets[event + 1])
        for i in range(start, stop):
            # The earlier of two nucleons flies on to the time of the later. Their distance
            # across the beam, which no boost of simultaneous events shrinks, rules out most pairs.
            for j in range(start, i):
                own, other = max(t[j] - t[i], 0.0), max(t[i] - t[j], 0.0)
                apart[j] = (x[i] + vx[i] * own - x[j] - vx[j] * other) ** 2 + (
                    y[i] + vy[i] * own - y[j] - vy[j] * other
                ) ** 2
            for j in range(start, i):
                if apart[j] > distance**2:
                    continue
                first, second = (px[i], py[i], pz[i]), (px[j], py[j], pz[j])
                beta = scaled(plus(first, second), -1 / (energy[i] + energy[j]))
                relative = boosted(first, energy_of(first, mass[i]), beta)
                gap = (x[i] - x[j], y[i] - y[j], z[i] - z[j])
                gap = plus(gap, first, max(t[j] - t[i], 0.0) / energy[i])
                gap = boosted(plus(gap, second, -max(t[i] - t[j], 0.0) / energy[j]), 0.0, beta)
                if 4 * dot(relative, relative) < momentum**2 and dot(gap, gap) < distance**2:
                    a, b = np.int64(i), np.int64(j)
                    while leader[a] != leader[b]:  # Rem's union, which keeps the lowest index
                        if leader[a] < leader[b]:
                            a, b = b, a
                        leader[a], a = leader[b], leader[a]
    for i in range(len(leader)):
        leader[i] = leader[leader[i]]
    _release_unbound(leader, is_proton)
    return leader


@helper
def _release_unbound(leader: np.ndarray, is_proton: np.ndarray) -> None:
    """Groups such as nn, hydrogen-4 or lithium-5 are no nuclei, and shed their last nucleons."""
    counts = np.zeros((len(leader), 2), np.int64)  # neutrons and protons
    for i in range(len(leader)):
        counts[leader[i], int(is_proton[i])] += 1
    has_shed = True
    while has_shed:
        has_shed = False
        for i in range(len(leader) - 1, -1, -1):
            if (
                leader[i] >= 0
                and _excess(counts[leader[i], 1], counts[leader[i], 0]) == is_proton[i]
            ):
                counts[leader[i], int(is_proton[i])] -= 1
                leader[i], has_shed = -1, True
    first = np.full((len(leader), 2), -1, np.int64)
    taken = np.zeros((len(leader), 2), np.int64)
    for i in range(len(leader)):
        group, kind = leader[i], int(is_proton[i])
        if group < 0:
            leader[i] = i
            continue
        # Beryllium-8 falls into two alphas.
        half = int(counts[group, 0] == counts[group, 1] == 4 and taken[group, kind] >= 2)
        taken[group, kind] += 1
        if first[group, half] < 0:
            first[group, half] = i
        leader[i] = first[group, half]


@helper
def _excess(protons: int, neutrons: int) -> int:
    """1 if a proton is unbound, 0 if a neutron is, and otherwise -1."""
    if neutrons > (2 if protons == 2 else 2 * protons):
        return 0
    is_lithium_5_or_boron_9 = neutrons == protons - 1 and (protons == 3 or protons == 5)
    return 1 if protons > neutrons + (neutrons + 1) // 2 or is_lithium_5_or_boron_9 else -1

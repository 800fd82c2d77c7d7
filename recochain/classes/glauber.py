"""The Monte Carlo Glauber model: nucleons on straight lines, which collide as black discs."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import eval_legendre, expit

from recochain.classes.tables import Density
from recochain.constants import FM2_PER_BARN
from recochain.jit import kernel

# Enough that the model's own noise is below that of a histogram of a few million events.
_TRIALS = 1_000_000
# Collisions pair nuclei from two pools, since drawing a nucleus costs more than colliding it.
_POOL = 4000


@dataclass(frozen=True)
class Nucleus:
    nucleons: int
    density: Density

    def reach(self, skins: float) -> float:
        """The radius that lies `skins` times the diffuseness outside the farthest surface."""
        return self._surface(np.linspace(0, 1, 50)).max() + skins * self.density.diffuseness

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Randomly oriented nuclei, as (nucleus, nucleon, x or y), each sorted by x."""
        radii, cosines = np.linspace(0, self.reach(12), 401), np.linspace(-1, 1, 81)
        r, cos = np.meshgrid(_centres(radii), _centres(cosines), indexing="ij")
        weights = r**2 * expit((self._surface(cos) - r) / self.density.diffuseness)
        size = (count, self.nucleons)
        shell, ring = np.divmod(
            rng.choice(r.size, size, p=weights.ravel() / weights.sum()), len(cosines) - 1
        )
        r = rng.uniform(radii[shell], radii[shell + 1])
        cos = rng.uniform(cosines[ring], cosines[ring + 1])
        across = r * np.sqrt(1 - cos**2) * np.exp(2j * np.pi * rng.random(size))
        # Evenly spread tilts and turns, so that a pool has no chance excess of one orientation.
        tilt = np.arccos(_evenly(count, rng))[:, None]
        turn = np.exp(2j * np.pi * rng.permutation(_evenly(count, rng)))[:, None]
        seen = turn * (across.real * np.cos(tilt) + r * cos * np.sin(tilt) + 1j * across.imag)
        seen = np.sort(seen - seen.mean(axis=1, keepdims=True), axis=1)
        return np.stack([seen.real, seen.imag], axis=-1)

    def _surface(self, cos: np.ndarray) -> np.ndarray:
        y20, y40 = (math.sqrt((2 * n + 1) / (4 * math.pi)) * eval_legendre(n, cos) for n in (2, 4))
        return self.density.radius * (1 + self.density.beta2 * y20 + self.density.beta4 * y40)


@dataclass(frozen=True)
class Collisions:
    """Minimum-bias events in order of b. `cross_section` is in barn."""

    b: np.ndarray
    npart: np.ndarray
    ncoll: np.ndarray
    cross_section: float

    @property
    def moments(self) -> np.ndarray:
        """The rows b, b², Npart and Ncoll, whose means describe a class."""
        return np.stack([self.b, self.b**2, self.npart, self.ncoll])


@functools.lru_cache(maxsize=4)
def collide(projectile: Nucleus, target: Nucleus, sigma_nn: float, seed: int) -> Collisions:
    """`sigma_nn` is in mb."""
    rng = np.random.default_rng(seed)
    distance = math.sqrt(sigma_nn / 1000 * FM2_PER_BARN / math.pi)
    b_max = projectile.reach(6) + target.reach(6) + distance
    b = b_max * np.sqrt(_evenly(_TRIALS, rng))
    pools = projectile.draw(_POOL, rng), target.draw(_POOL, rng)
    counts = np.zeros((2, _TRIALS), np.int32)
    _count(*pools, rng.integers(_POOL, size=(_TRIALS, 2)), b, distance, counts)
    met = counts[1] > 0
    npart, ncoll = counts[:, met]
    area = math.pi * b_max**2 * met.mean() / FM2_PER_BARN
    return Collisions(b[met], npart, ncoll, float(area))


def _centres(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2


def _evenly(count: int, rng: np.random.Generator) -> np.ndarray:
    return (np.arange(count) + rng.random(count)) / count


@kernel
def _count(
    projectiles: np.ndarray,
    targets: np.ndarray,
    pairs: np.ndarray,
    b: np.ndarray,
    distance: float,
    counts: np.ndarray,
) -> None:
    """Fill `counts` with the participants and the binary collisions of each event."""
    size = targets.shape[1]
    struck = np.zeros(size, np.int32)
    for event in range(len(b)):
        one, other = pairs[event, 0], pairs[event, 1]
        first = 0
        for i in range(projectiles.shape[1]):
            x, y = projectiles[one, i, 0] + b[event], projectiles[one, i, 1]
            # Both nuclei are sorted by x, so the partners lie in a window that only moves on.
            while first < size and targets[other, first, 0] < x - distance:
                first += 1
            if first == size:
                break
            hits, j = 0, first
            while j < size and targets[other, j, 0] < x + distance:
                dx, dy = targets[other, j, 0] - x, targets[other, j, 1] - y
                hit = dx * dx + dy * dy < distance * distance
                struck[j] |= hit
                hits += hit
                j += 1
            counts[0, event] += hits > 0
            counts[1, event] += hits
        wounded = 0
        for j in range(size):
            wounded += struck[j]
            struck[j] = 0
        counts[0, event] += wounded

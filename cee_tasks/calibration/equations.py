"""Sparse, robust least squares."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

# An equation that misses by this many errors has half its weight.
_OUTLIER = 3.0
_PASSES = 4


class Equations(NamedTuple):
    """matrix @ unknowns = values +- errors. A narrow matrix leaves out the last unknowns."""

    matrix: sparse.csr_array
    values: np.ndarray
    errors: np.ndarray

    def around(self, unknowns: np.ndarray) -> Self:
        """The same equations, for a step from these values of the unknowns."""
        return self._replace(values=self.values - self.matrix @ unknowns[: self.matrix.shape[1]])


def picking(indices: np.ndarray, size: int) -> sparse.csr_array:
    """The matrix whose rows each pick one of `size` unknowns."""
    return sparse.eye_array(size, format="csr")[indices]


def solve(groups: Sequence[Equations]) -> np.ndarray:
    """Cauchy weights let the many outvote a wrong equation. Free unknowns stay at zero."""
    size = max(group.matrix.shape[1] for group in groups)
    matrix = sparse.vstack([g.matrix @ sparse.eye_array(g.matrix.shape[1], size) for g in groups])
    values = np.concatenate([group.values for group in groups])
    errors = np.concatenate([group.errors for group in groups])
    pulls = np.zeros(len(values))
    for _ in range(_PASSES):
        weighted = matrix.T @ sparse.diags_array(errors**-2 / (1 + (pulls / _OUTLIER) ** 2))
        normal = (weighted @ matrix + 1e-3 * sparse.eye_array(size)).tocsc()
        # The unknowns come as a band and then a few dense columns, which is the best order.
        unknowns = spsolve(normal, weighted @ values, permc_spec="NATURAL")
        pulls = (matrix @ unknowns - values) / errors
    return unknowns


def by_group(values: np.ndarray, group: np.ndarray, n_groups: int) -> list[np.ndarray]:
    sizes = np.bincount(group, minlength=n_groups)
    return np.split(values[np.argsort(group, kind="stable")], np.cumsum(sizes)[:-1])

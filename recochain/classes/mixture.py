"""What both fits make of the cross-section: groups of events with a known geometry and spread."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, gammainc

# A group has no events this many standard deviations from its mean, so that is not computed.
_FAR = 8


@dataclass(frozen=True)
class Mixture:
    """Each group has a share of the cross-section, a column of mean `moments` (b, b², Npart and
    Ncoll), and an observable that follows a negative binomial or else a Gamma distribution."""

    shares: np.ndarray
    moments: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    negative_binomial: bool

    def below(self, values: np.ndarray) -> np.ndarray:
        """The share of the cross-section below each value, as (value, group)."""
        x, mean, variance = np.broadcast_arrays(values[:, None], self.mean, self.variance)
        found = (x > mean).astype(float)
        # The second term covers the long tail of a group with a small mean.
        near = np.abs(x - mean) < _FAR * np.sqrt(variance) + 2 * _FAR * variance / mean
        x, mean, variance = np.maximum(x[near], 0), mean[near], variance[near]
        if self.negative_binomial:
            successes = mean**2 / (variance - mean)
            some = betainc(successes, np.maximum(np.ceil(x), 1), mean / variance)
            found[near] = np.where(x > 0, some, 0)
        else:
            found[near] = gammainc(mean**2 / variance, x * mean / variance)
        return found * self.shares

    def between(self, edges: np.ndarray) -> np.ndarray:
        """The share of the cross-section in each bin, as (bin, group)."""
        return np.abs(np.diff(self.below(edges), axis=0))

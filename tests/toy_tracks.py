"""Tracks under a user's own names, whose true probability of being an electron is known."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

FEATURES = "mom,tpc dE/dx,tofBeta"
NAMING = ("--features", FEATURES, "--label", "isElectron", "--momentum", "mom")
FRACTION = 0.2
NO_TOF = -999


def _hadron_means(p):
    """In the electrons' sigmas. Both detectors lose their power as the momentum rises."""
    return -4.5 / (1 + p / 8), -3 / (1 + p)


def toy_tracks(count, seed, fraction=FRACTION):
    rng = np.random.default_rng(seed)
    p, electron = np.exp(rng.uniform(np.log(0.15), np.log(3), count)), rng.random(count) < fraction
    tpc, tof = (rng.normal(mean * ~electron) for mean in _hadron_means(p))
    columns = {
        "mom": p,
        "tpc dE/dx": 80 * np.exp(0.07 * tpc),
        "tofBeta": np.where(rng.random(count) < 0.7, 1 + 0.01 * tof, NO_TOF),
        "isElectron": electron.astype(int),
    }
    return pd.DataFrame(columns).round(5)


def true_probability(table):
    tpc, tof = np.log(table["tpc dE/dx"] / 80) / 0.07, (table.tofBeta - 1) / 0.01
    means = _hadron_means(table.mom)
    by_tpc, by_tof = (m**2 / 2 - m * x for x, m in zip((tpc, tof), means, strict=True))
    return expit(logit(FRACTION) + by_tpc + by_tof * (table.tofBeta != NO_TOF)).to_numpy()

"""Which events a model was fitted to, and which were kept from it."""

import base64
from collections.abc import Mapping

import numpy as np

from recochain import random

SEEN_KEY = "recochain.seen"
_MOST_REMEMBERED = 8192


def split_masks(uids: np.ndarray, seed: int, shares: Mapping[str, float]) -> dict[str, np.ndarray]:
    """A mask for each set. An event's set depends on its uid alone."""
    draws = random.to_uniform(random.keys(uids, seed, "split"))
    chosen = np.searchsorted(np.cumsum(list(shares.values()))[:-1], draws)
    return {name: chosen == index for index, name in enumerate(shares)}


def remember(uids: np.ndarray) -> str:
    """The smallest hashes of the uids: all of a small sample, and a fair draw from a large one."""
    smallest = np.sort(random.keys(uids, SEEN_KEY))[:_MOST_REMEMBERED]
    return base64.b64encode(smallest.astype("<u8").tobytes()).decode()


def share_seen(remembered: str, uids: np.ndarray) -> float:
    """The share of these events that a model has seen. Zero means that none was recognised."""
    seen, keys = np.frombuffer(base64.b64decode(remembered), "<u8"), random.keys(uids, SEEN_KEY)
    if len(seen) == _MOST_REMEMBERED:
        keys = keys[keys <= seen[-1]]
    return float(np.isin(keys, seen).mean()) if len(keys) else 0.0

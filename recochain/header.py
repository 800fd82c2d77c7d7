"""Questions about the `Event` collection."""

import numpy as np

from recochain.collection import Collection
from recochain.errors import InputError


def reacted(header: Collection) -> np.ndarray:
    """An event is taken to have had a collision, unless its generator says otherwise."""
    return header.columns.get("collisions", np.ones(len(header))) != 0


def require_distinct(uids: np.ndarray, harm: str) -> None:
    if repeated := len(uids) - len(np.unique(uids)):
        raise InputError(
            f"{repeated:,} events occur more than once, so {harm}; give each file once"
        )

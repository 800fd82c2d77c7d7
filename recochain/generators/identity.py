"""Uids for the events of a generator's file, which has no identity of its own."""

import hashlib
from itertools import pairwise
from typing import Any

import numpy as np

from recochain import random
from recochain.collection import Collection


class RunningIdentity:
    """Uids from a running hash of the momenta, so they survive renaming, compressing, another
    spelling of the numbers, and cutting the file's end."""

    def __init__(self) -> None:
        self._digest: Any = None

    def next(self, particles: Collection) -> np.ndarray:
        px, offsets = particles["px"].astype("<f4"), particles.offsets.tolist()
        if self._digest is None:
            # So that files which begin with empty events differ there too.
            self._digest = hashlib.blake2b(px[:1].tobytes(), digest_size=8)
        hashes = []
        for start, stop in pairwise(offsets):
            self._digest.update(px[start:stop].tobytes() + b"|")
            hashes.append(self._digest.digest())
        return random.keys(np.frombuffer(b"".join(hashes), "<u8"), "generator")

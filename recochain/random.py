"""Counter-based random numbers: each event's stream depends on its key and on nothing else."""

import hashlib
from typing import Any

import numpy as np

# SplitMix64: draw n of a stream is scramble(key + n * STEP).
STEP = np.uint64(0x9E3779B97F4A7C15)


def scramble(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def keys(counters: np.ndarray, *names: object) -> np.ndarray:
    """A well-mixed 64-bit key for each counter, unrelated between different `names`."""
    text = "\0".join(map(str, names)).encode()
    salt = np.uint64(int.from_bytes(hashlib.blake2b(text, digest_size=8).digest()))
    return scramble(counters.astype(np.uint64) * STEP + salt)


def to_uniform(bits: Any) -> Any:
    """Random bits as numbers strictly between 0 and 1."""
    return (np.int64(bits >> np.uint64(12)) + 0.5) * 2.0**-52

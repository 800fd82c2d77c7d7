"""Numba kernels with a disk cache that is never stale, never torn and never required."""

import functools
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core.runtime import rtsys
from numba.extending import is_jitted
from platformdirs import user_cache_path

_OPTIONS = {"nogil": True, "error_model": "numpy"}
_CONFIG: Any = numba.config
_fingerprints: dict[str, bytes] = {}


def helper(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that only kernels call."""
    if function is None:
        return functools.partial(helper, **options)
    _fingerprint(function)
    return numba.njit(**{**_OPTIONS, **options})(function)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function that Python calls, and keep the machine code for later runs."""
    if function is None:
        return functools.partial(kernel, **options)
    compiled = helper(function, **options)
    root = Path(_CONFIG.CACHE_DIR or user_cache_path("recochain"))
    folder = root / f"{function.__name__}-{_fingerprint(function).hex()[:16]}"
    if _CONFIG.DISABLE_JIT or not _is_writable(folder):
        return compiled
    # Numba notices changes to the kernel's own file only; the folder's name covers the rest.
    usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(folder)
    try:
        compiled.enable_caching()
    finally:
        _CONFIG.CACHE_DIR = usual
    compile_unlocked, cache = compiled.compile, compiled._cache

    def load_directly(signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, a quarter of a second, which stored code
        # does not need. It does need the memory runtime.
        rtsys.initialize(context)
        return cache._load_overload(signature, context)

    def compile_locked(signature: Any) -> Any:
        # Two processes that update one cache index can pair a signature with the wrong code.
        with FileLock(folder / "lock"):
            return compile_unlocked(signature)

    compiled.compile, cache.load_overload = compile_locked, load_directly
    return compiled


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _fingerprint(function: Callable[..., Any]) -> bytes:
    """A hash of the function's file, and of the constants and compiled code that it imports."""
    name = function.__module__
    if name not in _fingerprints:
        digest = hashlib.blake2b(Path(inspect.getfile(function)).read_bytes())
        digest.update(repr((sys.version, numba.__version__, _CONFIG.BOUNDSCHECK)).encode())
        for value in list(function.__globals__.values()):
            if is_jitted(value):
                digest.update(_fingerprints.get(value.py_func.__module__, b""))
            elif isinstance(value, ModuleType):
                digest.update(_fingerprints.get(value.__name__, b""))
            elif isinstance(value, int | float | np.generic | np.ndarray):
                digest.update(pickle.dumps(value))
        _fingerprints[name] = digest.digest()
    return _fingerprints[name]

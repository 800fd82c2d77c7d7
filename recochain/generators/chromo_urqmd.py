"""The one copy of UrQMD 3.4 that chromo allows in a process."""

import contextlib
import ctypes
import functools
import math
import os
import tempfile
import threading
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from recochain.errors import ConfigurationError
from recochain.extras import require_extra
from recochain.generators.forked import in_fork
from recochain.generators.generated import Collision

Beam = tuple[int, int]  # A and Z

# Indices of UrQMD's options, which its manual counts from 1.
_DRAW_B, _NO_ELASTIC, _FRAME = 5 - 1, 7 - 1, 27 - 1
_EQUAL_SPEED = 0
_NARROWEST_RANGE = 1e-4  # fm; UrQMD draws b from 0 up, until one falls into the range
_DENSITY = 0.16  # nucleons per fm^3
_STDOUT = 1
_STARTING = threading.Lock()


def radius(nucleons: int) -> float:
    """UrQMD's `nucrad`, in fm."""
    inner = (nucleons ** (1 / 3) - 1) ** 3
    return (3 * (nucleons + inner) / (8 * math.pi * _DENSITY)) ** (1 / 3)


def load_chromo() -> ModuleType:
    require_extra("urqmd", "UrQMD")
    import chromo

    return chromo


def collide(
    projectile: Beam,
    target: Beam,
    sqrt_snn: float,
    b_limits: tuple[float, float],
    rng: np.random.Generator,
) -> Collision:
    """One event in the nucleon-nucleon frame, with b along x and without its spectators."""
    with _STARTING:
        model = _model()
    kinematics = load_chromo().kinematics.CenterOfMass(sqrt_snn, projectile, target)
    # An event leaves state in the Fortran that changes later ones, and a fault ends the process.
    return in_fork("UrQMD", lambda: _generate(model, kinematics, b_limits, rng))


def _generate(
    model: Any, kinematics: Any, b_limits: tuple[float, float], rng: np.random.Generator
) -> Collision:
    model.kinematics, model.random_state = kinematics, rng.bit_generator.state
    # Chromo has no public way to set b, and its own events assume a target at rest.
    fortran = model._lib
    fortran.rsys.bmin, fortran.rsys.bdist = b_limits
    options = fortran.options.ctoption
    options[_DRAW_B] = b_limits[1] - b_limits[0] > _NARROWEST_RANGE
    # UrQMD's own defaults. Chromo's are for air showers.
    options[_NO_ELASTIC], options[_FRAME] = 0, _EQUAL_SPEED
    model._generate()
    took_part = np.flatnonzero(fortran.isys.ncoll[: fortran.hepevt.nhep])
    px, py, pz, _, mass = fortran.hepevt.phep[:, took_part]
    pdg, charge = fortran.hepevt.idhep[took_part], fortran.uqchg.ichg[took_part]
    collisions = int(fortran.sys.ctag - fortran.sys.dectag)  # the first counts decays too
    header = {"b": float(fortran.rsys.bimp), "collisions": collisions}
    return header, {"pdg": pdg, "px": px, "py": py, "pz": pz, "mass": mass, "charge": charge}


@functools.cache
def _model() -> Any:
    chromo = load_chromo()
    any_beams = chromo.kinematics.CenterOfMass(10, (12, 6), (12, 6))
    # UrQMD writes a table into the working directory.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), _silence():
        try:
            return chromo.models.UrQMD34(any_beams, seed=0)
        except AssertionError:
            raise ConfigurationError(
                "chromo's UrQMD34 is already in use, and a process can have only one; run "
                "UrqmdSource in another"
            ) from None


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """Fortran writes past `sys.stdout`, and through a buffer of its own."""
    from chromo.models import _urqmd34

    flush = ctypes.CDLL(_urqmd34.__file__)._gfortran_flush_i4
    original, nowhere = os.dup(_STDOUT), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, _STDOUT)
    try:
        yield
    finally:
        flush(None)
        os.dup2(original, _STDOUT)
        os.close(original)
        os.close(nowhere)

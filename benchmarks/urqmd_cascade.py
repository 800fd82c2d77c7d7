"""UrQMD 3.4 as a cascade, through chromo: the peer of the built-in QMD."""

import contextlib
import tempfile

from chromo.kinematics import FixedTarget, Momentum
from chromo.models import UrQMD34
from numpy import sqrt

from recochain.constants import PROTON_MASS


def cascade(nucleus, beam_energy, seed=1):
    """A generator of collisions of (A, Z) with itself. A process can make only one."""
    momentum = sqrt(beam_energy * (beam_energy + 2 * PROTON_MASS))
    # Chromo turns on a mean field that does not work at this energy, and drops elastic scattering.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # it writes a table
        model = UrQMD34(FixedTarget(Momentum(5.0), nucleus, nucleus), seed=seed)
    fortran = model._lib
    fortran.input2.pbeam = momentum
    fortran.options.ctoption[7 - 1] = 0
    assert fortran.inputs.eos == 0
    return model


def final_states(model, n_events, b_max, b="bdb"):
    """Each event's b, and its particles' PDG codes, px, py, pz and energy, on a target at rest."""
    fortran = model._lib
    fortran.rsys.bdist, fortran.options.ctoption[5 - 1] = b_max, {"flat": 2, "bdb": 1}[b]
    for _ in range(n_events):
        model._generate()
        n = int(fortran.hepevt.nhep)
        final = fortran.hepevt.isthep[:n] == 1
        momenta = fortran.hepevt.phep[:4, :n][:, final].copy()
        yield float(fortran.rsys.bimp), fortran.hepevt.idhep[:n][final].copy(), *momenta

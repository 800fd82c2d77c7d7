"""Masses and charges by PDG code, for particles and for any nucleus."""

import functools
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from particle import Particle, ParticleNotFound, pdgid
from particle.particle import InvalidParticle

from recochain.constants import ELECTRON_MASS, NEUTRON_MASS, PROTON_MASS
from recochain.errors import ConfigurationError, InputError

PROTON, NEUTRON = 2212, 2112
_LAMBDA_MASS = 1.115683
_FIRST_NUCLEUS = 1_000_000_000
# Geant's optical and feedback photons, and its geantino.
_MASSLESS = (0, 50000050, 50000051, -22)
_HYDROGEN = {2: "D", 3: "T"}
_USUAL_BEAMS = {
    **{"He": 4, "Be": 9, "C": 12, "O": 16, "Ne": 20, "Al": 27, "Ar": 40, "Ca": 40, "Fe": 56},
    **{"Ni": 58, "Cu": 63, "Kr": 84, "Nb": 93, "Ag": 107, "Xe": 129, "Cs": 133, "La": 139},
    **{"W": 184, "Au": 197, "Pb": 208, "Bi": 209, "U": 238},
}


def masses_and_charges(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mass in GeV and the charge in e of each code. Nuclei have no electrons, and a
    resonance that the tables lack has the mass NaN."""
    mass, charge = _looked_up(mass_and_charge, codes).reshape(-1, 2).T
    return mass, charge


def decay_lengths(codes: np.ndarray) -> np.ndarray:
    """c times the lifetime, in cm. Nuclei count as stable, and unlisted resonances as gone."""
    return _looked_up(_decay_length, codes)


def _looked_up(function: Callable[[int], Any], codes: np.ndarray) -> np.ndarray:
    distinct = np.unique(codes)
    return np.array([function(int(code)) for code in distinct])[np.searchsorted(distinct, codes)]


@functools.cache
def mass_and_charge(code: int) -> tuple[float, float]:
    if code in _MASSLESS:
        return 0.0, 0.0
    if abs(code) >= _FIRST_NUCLEUS:
        return _nucleus(code)
    charge = pdgid.charge(code)
    if charge is None:
        raise InputError(f"{code} is not a PDG code; convert the generator's codes to PDG's")
    found = _in_table(code)
    return (found.mass or 0.0) / 1000 if found else math.nan, float(charge)


@functools.cache
def _decay_length(code: int) -> float:
    if abs(code) >= _FIRST_NUCLEUS:
        return math.inf
    found = _in_table(code)
    return (found.ctau or 0.0) / 10 if found else 0.0


def ion_code(nucleons: Any, protons: Any) -> Any:
    """The PDG code of nuclei, single nucleons included."""
    single = np.where(protons == 1, PROTON, NEUTRON)
    return np.where(nucleons == 1, single, _FIRST_NUCLEUS + 10_000 * protons + 10 * nucleons)


def nucleon_numbers(codes: np.ndarray) -> np.ndarray:
    """The mass number of nuclei and nucleons, and 0 for anything else."""
    is_nucleon = (codes == PROTON) | (codes == NEUTRON)
    return np.where(codes >= _FIRST_NUCLEUS, codes // 10 % 1000, is_nucleon)


@functools.cache
def nucleus_named(name: str) -> tuple[int, int]:
    """A and Z of `U238`, `238U` or `U-238`, or of a usual beam's bare symbol."""
    text = {"p": "H1", "d": "H2", "t": "H3"}.get(name.strip(), name.strip())
    match = re.fullmatch(r"(\d*)-?([A-Za-z]{1,2})-?(\d*)", text)
    symbol = match[2].capitalize() if match else ""
    nucleons = int(match[1] or match[3] or _USUAL_BEAMS.get(symbol, 0)) if match else 0
    if (symbol, nucleons) == ("H", 1):
        return 1, 1
    listed = f"{_HYDROGEN.get(nucleons, symbol) if symbol == 'H' else symbol}{nucleons}"
    found = next(
        (p for p in Particle.all() if p.pdgid >= _FIRST_NUCLEUS and p.name == listed), None
    )
    if found is None:
        raise ConfigurationError(
            f"'{name}' is not a known nucleus; give its mass number, like U238"
        )
    return nucleons, int(found.charge or 0)


def _in_table(code: int) -> Particle | None:
    try:
        return Particle.from_pdgid(code)
    except (ParticleNotFound, InvalidParticle):
        return None


def binding_energy(nucleons: int, protons: int) -> float:
    """The liquid-drop formula, in GeV, and never below zero."""
    neutrons = nucleons - protons
    pairing = 0 if nucleons % 2 else (-1 if protons % 2 else 1) * 11.18 / nucleons**0.5
    mev = (
        15.75 * nucleons
        - 17.8 * nucleons ** (2 / 3)
        - 0.711 * protons * (protons - 1) / nucleons ** (1 / 3)
        - 23.7 * (neutrons - protons) ** 2 / nucleons
        + pairing
    )
    return max(mev, 0.0) / 1000


def _nucleus(code: int) -> tuple[float, float]:
    """A code is 10LZZZAAAI: lambdas, protons, baryons, isomer level."""
    ground = abs(code) // 10 * 10
    baryons, protons, lambdas = pdgid.A(ground), pdgid.Z(ground), ground // 10**7 % 10
    if not baryons or protons is None or protons + lambdas > baryons:
        raise InputError(f"{code} is not the PDG code of a nucleus; its form is 10LZZZAAAI")
    nucleons = baryons - lambdas
    mass = protons * PROTON_MASS + (nucleons - protons) * NEUTRON_MASS
    if nucleons > 1:
        try:
            atom = Particle.from_nucleus_info(z=protons, a=nucleons).mass
            mass = atom / 1000 - protons * ELECTRON_MASS  # type: ignore[operator]
        except (ParticleNotFound, InvalidParticle):
            mass -= binding_energy(nucleons, protons)
    return mass + lambdas * _LAMBDA_MASS, float(protons if code > 0 else -protons)

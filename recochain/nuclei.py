"""Masses and charges by PDG code, for particles and for any nucleus."""

import functools

import numpy as np
from particle import Particle, ParticleNotFound, pdgid
from particle.particle import InvalidParticle

from recochain.errors import InputError

PROTON_MASS = 0.93827208816
NEUTRON_MASS = 0.93956542052
_LAMBDA_MASS = 1.115683
_ELECTRON_MASS = 0.00051099895
_FIRST_NUCLEUS = 1_000_000_000
# Geant's optical and feedback photons, and its geantino.
_MASSLESS = (0, 50000050, 50000051, -22)


def masses_and_charges(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mass in GeV and the charge in e of each code. Nuclei have no electrons."""
    distinct, index = np.unique(codes, return_inverse=True)
    table = np.array([mass_and_charge(int(code)) for code in distinct]).reshape(-1, 2)
    return table[index, 0], table[index, 1]


@functools.cache
def mass_and_charge(code: int) -> tuple[float, float]:
    if code in _MASSLESS:
        return 0.0, 0.0
    if abs(code) >= _FIRST_NUCLEUS:
        return _nucleus(code)
    try:
        found = Particle.from_pdgid(code)
    except (ParticleNotFound, InvalidParticle):
        found = None
    if found is not None and (found.mass is not None or found.charge == 0):
        return (found.mass or 0.0) / 1000, float(found.charge or 0)
    raise InputError(f"{code} is not the PDG code of a known particle; convert the codes to PDG's")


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
            mass = atom / 1000 - protons * _ELECTRON_MASS  # type: ignore[operator]
        except (ParticleNotFound, InvalidParticle):
            mass -= binding_energy(nucleons, protons)
    return mass + lambdas * _LAMBDA_MASS, float(protons if code > 0 else -protons)

"""The frame that particles' momenta are given in, and the beam that defines the frames.

A `Particle` collection names its frame in the tag `frame`; `Event.beam_energy` is the kinetic
energy per nucleon on a target at rest, and NaN when it is unknown.
"""

from typing import Any

import numpy as np

from recochain.collection import Collection
from recochain.constants import PROTON_MASS
from recochain.errors import ConfigurationError, InputError
from recochain.schema import Schema
from recochain.values import LARGEST_ENERGY, require_within

_LOWEST_BEAM_ENERGY = 1e-6

TARGET, NUCLEON_NUCLEON, PROJECTILE, UNKNOWN = "target", "nucleon-nucleon", "projectile", "unknown"
# The rapidity of each frame, seen from the target, as a share of the beam's.
_SHARES = {TARGET: 0.0, NUCLEON_NUCLEON: 0.5, PROJECTILE: 1.0}
_OTHER_NAMES = {
    **dict.fromkeys(("lab", "tar"), TARGET),
    **dict.fromkeys(("cm", "cms", "nn", "nncm", "eqsp"), NUCLEON_NUCLEON),
    "pro": PROJECTILE,
}


def frame_named(name: str) -> str:
    """The frame that a usual spelling means, or `UNKNOWN`."""
    return name.lower() if name.lower() in _SHARES else _OTHER_NAMES.get(name.lower(), UNKNOWN)


def known_frame(name: str, particles: Schema) -> str:
    """Particles without the tag come from a detector simulation, so are in the laboratory."""
    frame = particles.tags.get("frame", TARGET)
    if frame == UNKNOWN:
        raise ConfigurationError(
            f"the file does not say which frame {name} is in; give it with --frame lab or "
            "--frame cm (GeneratorSource(frame=...))"
        )
    return frame


def beam_rapidity(beam_energy: Any) -> Any:
    return np.arccosh(1 + beam_energy / PROTON_MASS)


def beam_energy_at(rapidity: float) -> float:
    return float(PROTON_MASS * (np.cosh(rapidity) - 1))


def beam_energies(header: Collection, given: float | None) -> np.ndarray:
    """Each event's, from the file or from the user. Where both say, they must agree."""
    unknown = np.full(header.n_events, np.nan)
    stored = header["beam_energy"].astype(float) if "beam_energy" in header else unknown
    if given is None:
        if not (stored > 0).all():
            raise InputError(
                "the file does not give the beam energy; give it in GeV per nucleon, with "
                "--beam-energy or beam_energy="
            )
        require_within("Event.beam_energy", stored, _LOWEST_BEAM_ENERGY, LARGEST_ENERGY)
        return stored
    require_within("beam_energy", np.array([given]), _LOWEST_BEAM_ENERGY, LARGEST_ENERGY)
    differing = stored[(stored > 0) & ~np.isclose(stored, given, rtol=0.02)]
    if len(differing):
        raise InputError(
            f"the beam energy is given as {given}, but the file says {differing[0]:.4g} GeV; "
            "leave it out"
        )
    return np.where(stored > 0, stored, given)


def to_target_frame(
    frame: str, beam_energy: np.ndarray, along_z: np.ndarray, time_like: np.ndarray
) -> np.ndarray:
    """The z component of four-vectors, such as (energy, pz), in the target's frame."""
    rapidity = _SHARES[frame] * beam_rapidity(beam_energy)
    return along_z * np.cosh(rapidity) + time_like * np.sinh(rapidity)

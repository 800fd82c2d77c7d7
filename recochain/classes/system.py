"""The colliding nuclei: their cross-section, and the geometry along it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recochain.classes.findings import Findings
from recochain.classes.glauber import Collisions, Nucleus, collide
from recochain.classes.options import ClassOptions
from recochain.classes.tables import Density, Tables
from recochain.constants import FM2_PER_BARN, PROTON_MASS
from recochain.errors import ConfigurationError
from recochain.frames import beam_rapidity
from recochain.nuclei import nucleus_named

SLICES = 400
# Below this, a nucleus has no flat interior and the general Woods-Saxon form is wrong.
_LIGHTEST = 12


@dataclass(frozen=True)
class System:
    """`profile` has the mean b, b², Npart and Ncoll in `SLICES` equal shares of the cross-section,
    by rising b. What the user's description leaves open is NaN."""

    profile: np.ndarray
    collisions: Collisions | None
    record: dict[str, Any]

    def sharp_moments(self, shares: np.ndarray) -> np.ndarray:
        """The profile's means between these shares, as if b itself were cut."""
        sums = np.pad(np.cumsum(self.profile, axis=1), ((0, 0), (1, 0))) / SLICES
        at = [np.interp(shares, np.linspace(0, 1, SLICES + 1), row) for row in sums]
        return np.diff(at) / np.where(np.diff(shares) > 0, np.diff(shares), np.nan)


def describe_system(options: ClassOptions, tables: Tables, findings: Findings) -> System:
    given = options.cross_section
    record: dict[str, Any] = {"cross_section": given, "cross_section_from": given and "user"}
    if options.system is None:
        if given is None:
            findings.warn("b is unknown without --system or --cross-section")
        b = np.sqrt(slice_middles() * (given or np.nan) * FM2_PER_BARN / math.pi)
        return System(np.stack([b, b**2, b * np.nan, b * np.nan]), None, record | {"system": None})

    names = options.system.split("+")
    if len(names) != 2:
        raise ConfigurationError(f"--system {options.system}: write it as Au+Au or Xe124+Cs133")
    projectile, target = (_nucleus(name, tables, findings) for name in names)
    sqrt_snn = options.sqrt_snn
    if options.beam_energy:
        sqrt_snn = float(2 * PROTON_MASS * np.cosh(beam_rapidity(options.beam_energy) / 2))
    sigma_nn = options.sigma_nn or tables.nucleon_nucleon.at(sqrt_snn or math.nan)
    collisions = collide(projectile, target, sigma_nn, options.seed)
    record["system"] = {
        "name": options.system,
        "sqrt_snn": sqrt_snn,
        "sigma_nn": sigma_nn,
        "nuclei": [{"nucleons": n.nucleons, **dict(n.density)} for n in (projectile, target)],
        "glauber_cross_section": collisions.cross_section,
    }
    if given:
        stretch = math.sqrt(given / collisions.cross_section)
        collisions = replace(collisions, b=collisions.b * stretch)
    else:
        record |= {"cross_section": collisions.cross_section, "cross_section_from": "glauber"}
    parts = np.array_split(collisions.moments, SLICES, axis=1)
    return System(np.transpose([part.mean(axis=1) for part in parts]), collisions, record)


def slice_middles() -> np.ndarray:
    return (np.arange(SLICES) + 0.5) / SLICES


def _nucleus(name: str, tables: Tables, findings: Findings) -> Nucleus:
    nucleons, protons = nucleus_named(name)
    for listed, density in tables.nuclei.items():
        if nucleus_named(listed) == (nucleons, protons):
            return Nucleus(nucleons, density)
    if nucleons < _LIGHTEST:
        raise ConfigurationError(
            f"{name} is too light for a Woods-Saxon density; give --cross-section without --system"
        )
    radius = 1.12 * nucleons ** (1 / 3) - 0.86 / nucleons ** (1 / 3)
    findings.warn(
        f"{name} is not in the table of nuclei, so it is a sphere of radius {radius:.2f} fm; list "
        "it in a --geometry file to change that"
    )
    return Nucleus(nucleons, Density(radius=radius, diffuseness=0.54))

"""What is certain about a particle's way through the barrel, before anything is measured."""

import math
from typing import Any

import numpy as np
from scipy.interpolate import PchipInterpolator

from mpd_tasks.simulation.detector import Barrel, Detector
from mpd_tasks.simulation.helix import circle, momentum, path_to, transverse
from mpd_tasks.simulation.records import records
from mpd_tasks.track_fields import HADRONS
from recochain.collection import Collection
from recochain.constants import CURVATURE, LIGHT_SPEED, PROTON_MASS
from recochain.jit import kernel
from recochain.nuclei import masses_and_charges

Columns = dict[str, np.ndarray]

_START = ("px", "py", "pz", "x", "y", "z", "path")
_COURSE = np.dtype(
    [(name, float) for name in ("phi", "dca_xy", "dca_z", "behind", "last_radius")]
    + [("path", float, 2), ("cosine", float, 2)]
)
_NEUTRINOS = (12, 14, 16)


@kernel
def _trace(
    rows: np.ndarray, radii: tuple[float, float], tpc_half_length: float, courses: np.ndarray
) -> None:
    """`behind` is the path from the point nearest to the beam to where the particle starts."""
    for i in range(len(rows)):
        row, course = rows[i], courses[i]
        for k in range(2):
            course.path[k], course.cosine[k] = path_to(row, row.bend, radii[k])
        if row.bend == 0:
            continue
        size, centre, turned = circle(row, row.bend)
        p, sense = momentum(row), math.copysign(1.0, row.bend)
        per_angle = size * p / transverse(row)
        course.phi = math.atan2(row.py, row.px) + sense * turned
        course.behind = turned * per_angle
        course.dca_xy, course.dca_z = sense * (size - centre), row.z - course.behind * row.pz / p
        to_end = (tpc_half_length - math.copysign(1.0, row.pz) * row.z) * p / abs(row.pz)
        last = min(turned + max(min(row.path, to_end), 0.0) / per_angle, math.pi)
        course.last_radius = math.sqrt(
            (centre - size) ** 2 + 4 * centre * size * math.sin(last / 2) ** 2
        )


def passages(flights: Collection, detector: Detector) -> tuple[Columns, Columns, Columns]:
    """Columns for each particle as such, and for its arrival at the TOF and at the ECal."""
    pdg, tpc = flights["pdg"], detector.tpc
    mass, charge = masses_and_charges(pdg)
    starts = {name: flights[name] for name in _START}
    courses = np.zeros(len(flights), _COURSE)
    radii = detector.tof.radius, detector.ecal.radius
    bend = CURVATURE * detector.tesla * charge
    _trace(records(starts | {"bend": bend}), radii, tpc.half_length, courses)
    pt = np.maximum(np.hypot(flights["px"], flights["py"]), 1e-9)
    p = np.hypot(pt, flights["pz"])
    energy = np.hypot(p, mass)
    first_row = np.searchsorted(tpc.row_radii, np.hypot(flights["x"], flights["y"]))
    rows = np.maximum(np.searchsorted(tpc.row_radii, courses["last_radius"]) - first_row, 0)
    is_baryon = abs(pdg) > 1000
    own = {
        **{name: courses[name] for name in ("dca_xy", "dca_z")},
        **{"p": p, "pt": pt, "mass": mass, "charge": charge, "beta": p / energy},
        "phi": (courses["phi"] + np.pi) % (2 * np.pi) - np.pi,
        "eta": np.arcsinh(flights["pz"] / pt),
        "rows": np.where(p > tpc.lowest_beta_gamma * mass, rows, 0),
        "kinetic": energy - mass,
        # A baryon keeps a nucleon's mass out of its shower, and an antibaryon adds one.
        "available": energy - is_baryon * np.where(pdg > 0, mass, -PROTON_MASS),
        "is_electromagnetic": np.isin(abs(pdg), (11, 22)),
        "is_hadron": abs(pdg) > 100,
        "family": flights["family"],
    }
    tof, ecal = (
        _arrivals(flights, own, courses, k, barrel)
        for k, barrel in enumerate((detector.tof, detector.ecal))
    )
    tof["time"][charge == 0] = np.nan
    ecal["time"][np.isin(abs(pdg), _NEUTRINOS)] = np.nan
    tof["shift"], tof["radiation"] = _outer_material(own, detector, detector.tof)
    ecal["shift"], ecal["radiation"] = _outer_material(own, detector, detector.ecal)
    return own, tof, ecal


def _arrivals(
    flights: Collection, own: Columns, courses: np.ndarray, k: int, barrel: Barrel
) -> Columns:
    """`length` is NaN if the track points past the barrel, and `time` if nothing arrives."""
    path = np.where(np.isfinite(courses["path"][:, k]), courses["path"][:, k], np.nan)
    z = flights["z"] + path * flights["pz"] / own["p"]
    path[abs(z) >= barrel.half_length] = np.nan
    arrives = (path < flights["path"]) & (own["p"] > barrel.lowest_beta_gamma * own["mass"])
    fixed, scattering = barrel.residual
    return {
        "z": z,
        "length": path + courses["behind"],
        "time": np.where(arrives, flights["time"] + path / (own["beta"] * LIGHT_SPEED), np.nan),
        "sigma": np.hypot(fixed, scattering / (own["beta"] * own["pt"])),
        # A grazing track is placed less well, while the window stays the same.
        "grazing": 1 / np.sqrt(np.maximum(courses["cosine"][:, k], 0.01)),
    }


def _outer_material(own: Columns, detector: Detector, barrel: Barrel) -> tuple[Any, Any]:
    """How far an electron bends away from a photon that it radiates after the TPC's start, and
    the radiation lengths that it meets there."""
    met = [a for a in detector.layers if detector.tpc.inner_radius <= a.radius < barrel.radius]
    radiation = sum(layer.radiation for layer in met)
    lever = sum(a.radiation * (barrel.radius - a.radius) for a in met) / (radiation or 1)
    shift = lever**2 * CURVATURE * detector.tesla / (2 * own["pt"])
    is_electron = own["is_electromagnetic"] & (own["charge"] != 0)
    return shift, is_electron * radiation * own["p"] / own["pt"]


def tpc_expectations(own: Columns, detector: Detector) -> Columns:
    """The centre and the widths of what the TPC measures, for a track with all hits."""
    table, dca = detector.dedx, detector.tpc.dca
    fixed, curvature, scattering = detector.tpc.momentum_resolution
    p, pt, is_electron = own["p"], own["pt"], own["is_electromagnetic"]

    def band(name: str, momenta: np.ndarray) -> np.ndarray:
        curve = PchipInterpolator(np.log(table.p), np.log(getattr(table, name)))
        return curve(np.log(momenta.clip(table.p[0], table.p[-1])))

    # Other particles take the band of the nearest mass, at their own velocity.
    masses, _ = masses_and_charges(np.array(list(HADRONS.values())))
    nearest = abs(np.log(own["mass"][:, None] / masses)).argmin(1)
    of_electrons = band("electron", p)
    log_dedx = of_electrons.copy()
    for k, name in enumerate(HADRONS):
        rows = (nearest == k) & ~is_electron
        log_dedx[rows] = band(name, p[rows] * masses[k] / own["mass"][rows])
    x, forward, z = (np.interp(pt, dca.pt, row) for row in (dca.x, dca.x_forward, dca.z))
    growth = 1 + (forward / x - 1) * own["eta"] ** 2
    return {
        "log_dedx": log_dedx + 2 * np.log(abs(own["charge"])),
        "log_dedx_of_electrons": of_electrons,
        "dedx_width": np.exp(
            np.where(is_electron, band("electron_width", p), band("hadron_width", p))
        ),
        "p_width": np.sqrt(fixed**2 + (curvature * pt) ** 2 + (scattering / own["beta"]) ** 2),
        # x has half of the transverse distance's variance.
        "xy_width": math.sqrt(2) * x * growth,
        "z_width": z * growth,
    }

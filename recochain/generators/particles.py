"""Completes what a generator wrote to the library's `Particle`."""

import numpy as np

from recochain.collection import Collection
from recochain.errors import InputError
from recochain.generators.fields import MOMENTUM, OPTIONAL_PARTICLE
from recochain.nuclei import ion_code, masses_and_charges, nucleon_numbers
from recochain.schema import Schema
from recochain.values import converted, whole_numbers

_PIONS = np.array([-211, 111, 211])


@np.errstate(over="ignore", invalid="ignore")  # what overflows is refused
def standard_particles(
    rows: Collection, schema: Schema, scale: float, per_nucleon: bool
) -> Collection:
    """`scale` turns the file's momenta and masses into GeV."""
    columns = dict(rows.columns)
    if "pdg" not in columns and {"A", "Z"} <= columns.keys():
        columns["pdg"] = _code_from_numbers(_whole(columns, "A"), _whole(columns, "Z"))
    if columns.keys() >= {*"xyz"}:
        columns.setdefault("t", np.zeros(len(rows)))  # a final state, all at one time
    for name in schema.fields.keys() & OPTIONAL_PARTICLE.keys() - columns.keys():
        raise InputError(f"it has no {name}, which the first file has; give it first, or apart")
    for name in schema.fields.keys() - columns.keys() - {"mass", "charge", "primary"}:
        other = ", or Particle.A and Particle.Z" if name == "pdg" else ""
        raise InputError(f"it has no {name}; name it with --map Particle.{name}=COLUMN{other}")
    for name, values in columns.items():
        if name in schema.fields and not np.isfinite(values).all():
            raise InputError(f"a particle's {name} is not a finite number; correct the file")
    pdg = columns["pdg"] = _whole(columns, "pdg")
    factor = scale * np.maximum(nucleon_numbers(pdg), 1) if per_nucleon else scale
    for name in columns.keys() & {*MOMENTUM, "mass", "energy"}:
        columns[name] = columns[name] * np.float64(scale if name == "mass" else factor)
    if not {"mass", "charge"} <= columns.keys():
        mass, charge = masses_and_charges(pdg)
        _require_particles(pdg, charge)
        if "mass" not in columns and "energy" in columns and np.isnan(mass).any():
            squared = columns["energy"] ** 2 - sum(columns[name] ** 2 for name in MOMENTUM)
            mass = np.where(np.isnan(mass), np.sqrt(np.maximum(squared, 0)), mass)
        columns = {"mass": mass, "charge": charge} | columns
    columns["primary"] = np.ones(len(rows), bool)
    return rows.with_columns(
        {name: _stored(columns[name], kind, name) for name, kind in schema.fields.items()}
    )


def _stored(values: np.ndarray, kind: np.dtype, name: str) -> np.ndarray:
    stored, lost = converted(values, kind)
    if len(lost):
        cause = "no whole number" if lost[0] != np.round(lost[0]) else "too large"
        raise InputError(f"a particle's {name} is {lost[0]:g}, which is {cause}; correct the file")
    return stored


def _whole(columns: dict[str, np.ndarray], name: str) -> np.ndarray:
    return whole_numbers(name, columns[name], np.int32, "check its column").astype(np.int64)


def _code_from_numbers(nucleons: np.ndarray, charge: np.ndarray) -> np.ndarray:
    """QMD codes list pions with A = 0."""
    is_pion = (nucleons == 0) & (abs(charge) <= 1)
    wrong = np.flatnonzero(~is_pion & ((charge < 0) | (charge > nucleons) | (nucleons > 999)))
    if len(wrong):
        raise InputError(
            f"A = {nucleons[wrong[0]]} with Z = {charge[wrong[0]]} is no nucleus; check the columns"
        )
    return np.where(is_pion, _PIONS[charge.clip(-1, 1) + 1], ion_code(nucleons, charge))


def _require_particles(pdg: np.ndarray, charge: np.ndarray) -> None:
    # A generator's own small numbers, such as UrQMD's 1 for a nucleon, are quarks to the PDG.
    wrong = pdg[(pdg == 0) | (abs(charge - np.round(charge)) > 0.1)]
    if len(wrong):
        raise InputError(f"{wrong[0]} is not a particle's PDG code; convert the generator's codes")

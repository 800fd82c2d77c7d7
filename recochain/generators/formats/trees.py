"""Generator output in ROOT trees: UniGen and mcini, and any other tree through a mapping."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from recochain import frames
from recochain.chunk import Chunk
from recochain.collection import Collection
from recochain.constants import PROTON_MASS
from recochain.errors import ConfigurationError, InputError
from recochain.generators.batch import Batch
from recochain.generators.formats.headers import checked
from recochain.generators.formats.table import EVENT_NUMBER, events_from_rows, usual_columns
from recochain.io.inputs import Input
from recochain.io.root.tree_file import TreeFile
from recochain.io.root_source import RootSource
from recochain.nuclei import ion_code
from recochain.schema import EVENT, Need, Schema

_UNIGEN_HEADER = {"number": "fEventNr", "b": "fB", "reaction_plane": "fPhi"}
_UNIGEN_PARTICLE = {
    "pdg": "fPdg",
    "energy": "fE",
    **{n: f"f{n.title()}" for n in ("px", "py", "pz", *"xyzt")},
}
# The end of a URun: A, Z and momentum per nucleon of each beam, then b, phi, sigma and events.
_RUN_TAIL = struct.Struct(">iifiifffifffi")


def read(given: Input, mapping: Mapping[str, str], has_units: bool) -> Iterator[Batch]:
    with closing(TreeFile(given)) as file:
        is_unigen = "fParticles" in file.layout.groups and not mapping
        run = file.raw_object("run") if is_unigen else None
        scalars, lists = (list(group.readable) for group in file.layout.loose)
        is_ours = file.record is not None
    if has_units and (is_unigen or is_ours):
        raise ConfigurationError(f"{given.name} is in GeV; leave out --unit and --per-nucleon")
    source = {given.file: given.tree}
    usual = {} if is_ours or "Particle" in mapping else usual_columns(scalars + lists, mapping)
    columns = usual | dict(mapping)
    if is_unigen:
        return _unigen(RootSource(source), run)
    if columns.get("Particle.px") in scalars:
        return _row_per_particle(source, columns, given.name)
    # Here a single value belongs to the event and a list to its particles, whatever its name.
    fitting = {k: leaf for k, leaf in usual.items() if (leaf in lists) == k.startswith("Particle")}
    return _list_per_event(RootSource(source, mapping=fitting | dict(mapping)))


def _wanted(source: RootSource, name: str, *fields: str) -> dict[str, Schema]:
    schema = source.schema(name)
    if schema is None:
        raise InputError(f"{name} is needed, but {source.explain_missing(name, [])}")
    return {name: Need(optional=fields).met_from(schema)}


def _chunks(
    source: RootSource, wanted: dict[str, Schema], ahead: int = 0
) -> Iterator[tuple[Chunk, int]]:
    """Each chunk, with up to `ahead` events of the next, and its own length."""
    with closing(source):
        source.prepare(wanted)
        surveyed = source.survey(0, wanted)
        for span in source.spans(surveyed, None):
            stop = min(span.stop + ahead, surveyed.edges[-1])
            yield source.read(replace(span, stop=stop), wanted), len(span)


def _list_per_event(source: RootSource) -> Iterator[Batch]:
    mapped = [key.partition(".")[2] for key in source.mapping if key.startswith("Particle.")]
    wanted = _wanted(source, EVENT) | _wanted(source, "Particle")
    usual = ["pdg", "px", "py", "pz", "mass", "primary"]
    is_ours = "frame" in wanted["Particle"].tags
    if not is_ours:  # in other programs' trees, names such as x or charge may mean anything
        wanted |= _wanted(source, "Particle", *usual, *mapped)
    frame = wanted["Particle"].tags.get("frame", frames.UNKNOWN)
    for chunk, _ in _chunks(source, wanted):
        particles = chunk["Particle"]
        if "primary" in particles:
            particles = particles.where(particles.column("primary", bool))
        yield checked(Batch(chunk[EVENT].columns, particles, frame), source.leading.name)


def _row_per_particle(files: Any, columns: Mapping[str, str], name: str) -> Iterator[Batch]:
    if EVENT_NUMBER not in columns:
        raise InputError(
            f"{name} has one particle in each entry; name the event's leaf with "
            f"--map {EVENT_NUMBER}=LEAF"
        )
    fields = {key: key.replace(".", "_") for key in columns}
    source = RootSource(
        files, mapping={f"Row.{fields[key]}": leaf for key, leaf in columns.items()}
    )
    chunks = _chunks(source, _wanted(source, EVENT) | _wanted(source, "Row", *fields.values()))
    blocks = ({key: chunk["Row"][field] for key, field in fields.items()} for chunk, _ in chunks)
    return events_from_rows(blocks, name)


def _unigen(source: RootSource, run: bytes | None) -> Iterator[Batch]:
    beams, frame = _beams(run)
    wanted = _wanted(source, EVENT, "uid", "run", "fStepNr", *_UNIGEN_HEADER.values())
    wanted |= _wanted(source, "fParticles", *_UNIGEN_PARTICLE.values())
    for chunk, length in _chunks(source, wanted, ahead=1):
        # An event has an entry for each time step, and the last is the final state.
        number, step = chunk[EVENT]["fEventNr"], chunk[EVENT]["fStepNr"]
        continues = np.append((np.diff(number) == 0) & (np.diff(step) > 0), False)
        final = chunk.take(np.flatnonzero(~continues[:length]))
        header = {name: final[EVENT][leaf] for name, leaf in _UNIGEN_HEADER.items()}
        particles: Collection = final["fParticles"]
        columns = {name: particles[leaf] for name, leaf in _UNIGEN_PARTICLE.items()}
        yield Batch(
            header | beams | {"uid": final[EVENT]["uid"]}, particles.with_columns(columns), frame
        )


def _beams(run: bytes | None) -> tuple[dict[str, Any], str]:
    """Uproot cannot read a URun, but its numbers stand together at its end."""
    if run is None or len(run) < _RUN_TAIL.size:
        return {}, frames.UNKNOWN
    a_beam, z_beam, p_beam, a_target, z_target, p_target, *_ = _RUN_TAIL.unpack(
        run[-_RUN_TAIL.size :]
    )
    is_sound = 0 <= z_beam <= a_beam <= 300 and 0 <= z_target <= a_target <= 300
    if not (is_sound and a_beam and a_target and p_target <= 0 <= p_beam and p_beam > p_target):
        return {}, frames.UNKNOWN
    rapidity = np.arcsinh(p_beam / PROTON_MASS) - np.arcsinh(p_target / PROTON_MASS)
    beams = {
        "beam_energy": frames.beam_energy_at(rapidity),
        "projectile": ion_code(a_beam, z_beam),
        "target": ion_code(a_target, z_target),
    }
    if np.isclose(p_beam, -p_target, rtol=1e-3):
        return beams, frames.NUCLEON_NUCLEON
    return (
        beams,
        frames.TARGET if p_target == 0 else frames.PROJECTILE if p_beam == 0 else frames.UNKNOWN,
    )

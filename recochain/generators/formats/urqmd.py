"""UrQMD's files 13 and 14."""

import re
from collections.abc import Iterator

import numpy as np

from recochain import frames
from recochain.generators.batch import Batch, TextEvent, batch_of, grouped, stacked
from recochain.generators.formats.headers import beam_code, checked
from recochain.generators.formats.lines import Lines
from recochain.generators.formats.urqmd_codes import pdg_codes

_NUMBER = r"\s*([-+]?\d*\.?\d+(?:[EeDd][-+]?\d+)?)"
_HEADER = {
    "output_file": rf"output_file{_NUMBER}",
    "projectile": rf"projectile:\s*\(mass, char\){_NUMBER}{_NUMBER}",
    "target": rf"target:\s*\(mass, char\){_NUMBER}{_NUMBER}",
    "betas": rf"\(NN,lab,pro\){_NUMBER}{_NUMBER}{_NUMBER}",
    "b": rf"max\(fm\):{_NUMBER}",
    "energy": rf"E_lab\(GeV/u\):{_NUMBER}",
    "number": rf"event#{_NUMBER}",
    "total_time": rf"total_time\(fm/c\):{_NUMBER}",
    "interval": rf"_O\(fm/c\):{_NUMBER}",
}
_FRAMES = (frames.NUCLEON_NUCLEON, frames.TARGET, frames.PROJECTILE)
_COLUMNS = {14: 15, 13: 23}
_LONGEST_HEADER = 100


def recognises(first_line: str) -> bool:
    return first_line.startswith("UQMD")


def read(lines: Lines) -> Iterator[Batch]:
    for events in grouped(_events(lines)):
        columns = stacked(events, min(event.rows.shape[1] for event in events))
        energy, px, py, pz, mass, kind, _, charge, _, collisions = columns[4:14]
        # File 13 adds the place of the last interaction.
        t, x, y, z = columns[15:19] if len(columns) == _COLUMNS[13] else columns[:4]
        pdg = pdg_codes(kind, charge)
        fields = {"pdg": pdg, "px": px, "py": py, "pz": pz, "mass": mass, "charge": charge}
        fields |= {"energy": energy, "collisions": collisions, "t": t, "x": x, "y": y, "z": z}
        batch = checked(batch_of(events, fields), lines.name)
        for row in np.flatnonzero(pdg == 0)[:1]:
            event = batch.particles.event_index[row]
            raise lines.error(
                f"ityp {kind[row]:.0f} with charge {charge[row]:.0f} has no PDG code; write the "
                "events at a time when the resonances have decayed",
                events[event].line + row - batch.particles.offsets[event],
            )
        yield batch


def _events(lines: Lines) -> Iterator[TextEvent]:
    while lines.peek() is not None:
        found = _header(lines)
        if "b" not in found or found.get("output_file", [0])[0] not in _COLUMNS:
            raise lines.error("this is not the header of UrQMD's file 13 or 14; give one of those")
        # Each output time has a block, and the last is the final state.
        while True:
            count, time = _integers(lines, 2, "the number of particles and the time")
            n_rows = lines.particle_count(count)
            counters = _integers(lines, 1, "the collision counters")
            line = lines.number + 1
            rows = lines.rows(n_rows, _COLUMNS[int(found["output_file"][0])])
            if not (lines.peek() or "U")[0].isdigit():
                break
        (interval,), (end,) = found.get("interval", [np.inf]), found.get("total_time", [0])
        # A block is missing if the next output was still due. The file rounds its times down.
        if lines.peek() is None and time + interval + bool(interval % 1) <= end:
            raise lines.truncated()
        beams = [beam_code(*found.get(name, (0, 0))) for name in ("projectile", "target")]
        # An afterburner has no beams, and its energy and betas are placeholders.
        is_afterburner = found.get("projectile") == found.get("target") == [0, 0]
        betas = [] if is_afterburner else found.get("betas", [])
        header = {
            "number": found.get("number", [lines.events])[0],
            "b": found["b"][0],
            "beam_energy": np.nan if is_afterburner else found.get("energy", [np.nan])[0],
            "projectile": beams[0],
            "target": beams[1],
            "collisions": counters[0],
        }
        frame = _FRAMES[betas.index(0)] if betas.count(0) == 1 else frames.UNKNOWN
        lines.events += 1
        yield TextEvent(header, rows, line, frame)


def _header(lines: Lines) -> dict[str, list[float]]:
    """Its length depends on the version, so it is read up to its last line."""
    text = [lines.next()]
    if not recognises(text[0]):
        raise lines.unexpected(text[0], "the UQMD line of an event")
    while not text[-1].startswith("pvec:"):
        text.append(lines.next())
        if recognises(text[-1]) or len(text) > _LONGEST_HEADER:
            raise lines.unexpected(text[-1], "the header to end with its pvec: line")
    head = "\n".join(text[:6])
    return {
        name: [float(number.upper().replace("D", "E")) for number in match.groups()]
        for name, pattern in _HEADER.items()
        if (match := re.search(pattern, head))
    }


def _integers(lines: Lines, count: int, what: str) -> list[float]:
    """As floats, which take any number of digits."""
    line = lines.next()
    words = line.split()
    if len(words) < count or not all(word.isdecimal() for word in words):
        raise lines.unexpected(line, what)
    return [float(word) for word in words[:count]]

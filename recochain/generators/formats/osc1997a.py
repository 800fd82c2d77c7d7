"""OSC1997A final states."""

import re
from collections.abc import Iterator

import numpy as np

from recochain import frames
from recochain.generators.batch import Batch, TextEvent, batch_of, grouped, stacked
from recochain.generators.formats.headers import beam_code, checked
from recochain.generators.formats.lines import Lines

_NUCLEUS = r"\(\s*(-?\d+)\s*,\s*(-?\d+)\s*\)"
_BEAMS = re.compile(rf"{_NUCLEUS}\s*\+\s*{_NUCLEUS}\s*(\w+)\s+(\d*\.?\d+(?:[Ee][-+]?\d+)?)")
_FIELDS = ("index", "pdg", "px", "py", "pz", "energy", "mass", "x", "y", "z", "t")


def recognises(first_line: str) -> bool:
    return first_line.startswith("OSC1997A")


def read(lines: Lines) -> Iterator[Batch]:
    while lines.peek() is not None:  # files may have been joined
        yield from _read_one(lines)


def _read_one(lines: Lines) -> Iterator[Batch]:
    lines.next()
    if (content := lines.next()) != "final_id_p_x":
        raise lines.error(f"this file holds '{content[:40]}'; give the final_id_p_x output")
    beams = {"beam_energy": np.nan, "projectile": 0, "target": 0}
    frame = frames.UNKNOWN
    if match := _BEAMS.search(lines.next()):
        a_projectile, z_projectile, a_target, z_target = map(float, match.groups()[:4])
        beams["projectile"] = beam_code(a_projectile, z_projectile)
        beams["target"] = beam_code(a_target, z_target)
        beams["beam_energy"], frame = float(match[6]) or np.nan, frames.frame_named(match[5])
    for events in grouped(_events(lines, beams, frame)):
        columns = dict(zip(_FIELDS[1:], stacked(events, len(_FIELDS))[1:], strict=True))
        yield checked(batch_of(events, columns), lines.name)


def _events(lines: Lines, beams: dict[str, float], frame: str) -> Iterator[TextEvent]:
    while (line := lines.peek()) is not None and not recognises(line):
        number, count, b, plane = lines.rows(1, 4, "an event's number, size, b and angle")[0]
        header = {"number": number, "b": b, "reaction_plane": plane}
        start, rows = lines.number + 1, lines.rows(lines.particle_count(count), len(_FIELDS))
        lines.events += 1
        yield TextEvent(header | beams, rows, start, frame)

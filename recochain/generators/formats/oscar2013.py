"""OSCAR2013 particle lists as SMASH writes them: basic, extended, and with chosen columns."""

import re
from collections.abc import Iterator

import numpy as np

from recochain.generators.batch import Batch, TextEvent, batch_of, grouped, stacked
from recochain.generators.formats.lines import Lines

_MARK = re.compile(r"#\s*event\s+(\d+)(?:\s+ensemble\s+(\d+))?\s+(in|out|end)\b\s*(\d*)(.*)")
_IMPACT = re.compile(r"impact\s+(-?\d+\.?\d*)")
_FIELDS = {
    **{name: name for name in ("pdg", "px", "py", "pz", "mass", "charge", "t", "x", "y", "z")},
    "p0": "energy",
    "ncoll": "collisions",
}
_UNITS = {"px": "GeV", "py": "GeV", "pz": "GeV", "mass": "GeV", "p0": "GeV", "x": "fm"}


def recognises(first_line: str) -> bool:
    return first_line.startswith(("#!OSCAR2013", "#!ASCII"))


def read(lines: Lines) -> Iterator[Batch]:
    title = lines.next()
    content, *names = title.lower().split()[1:] or [""]
    if content != "particle_lists":
        raise lines.error(f"this file holds '{content}'; give SMASH's particle_lists output")
    if lacking := [name for name in ("pdg", "px", "py", "pz") if name not in names]:
        raise lines.error(
            f"the columns are {' '.join(names)}, without {' and '.join(lacking)}; "
            "write the file with at least pdg, px, py and pz"
        )
    if (lines.peek() or "").startswith("# Units:"):
        for name, unit in zip(names, lines.next().split()[2:], strict=False):
            if _UNITS.get(name, unit) != unit:
                raise lines.error(f"{name} is in {unit}; write it in {_UNITS[name]}")
    for events in grouped(_events(lines, title, len(names))):
        columns = dict(zip(names, stacked(events, len(names)), strict=True))
        if columns.keys() >= {"time_last_coll", "ncoll", "p0", "t", "x", "y", "z"}:
            _back_to_last_collision(columns)
        yield batch_of(events, {ours: columns[n] for n, ours in _FIELDS.items() if n in columns})


def _events(lines: Lines, title: str, n_columns: int) -> Iterator[TextEvent]:
    # The last `out` block of each event and ensemble, until its `end` line gives b.
    open_events: dict[tuple[str, str | None], tuple[np.ndarray, int] | None] = {}
    while lines.peek() is not None:
        line = lines.next()
        mark = _MARK.fullmatch(line)
        if mark is None:
            is_other_layout = recognises(line) and line != title
            if not line.startswith("#") or is_other_layout or "# event".startswith(line[:7]):
                raise lines.unexpected(line, "a line that starts or ends an event")
            continue
        number, ensemble, kind, count, rest = mark.groups()
        if kind != "end":
            if not count:
                raise lines.unexpected(line, "the number of particles")
            start, rows = lines.number + 1, lines.rows(int(count), n_columns)
            open_events[number, ensemble] = (rows, start) if kind == "out" else None
            continue
        # Some versions repeat another event's number here, so a lone open event is the one.
        key = next(iter(open_events)) if len(open_events) == 1 else (number, ensemble)
        # With Only_Final: IfNotEmpty, an event without a collision has no block.
        rows, start = open_events.pop(key, None) or (np.empty((0, n_columns)), lines.number)
        impact = _IMPACT.search(rest)
        if not re.search(r"\b(yes|no)$|^\s*(impact\s+\S+\.\d{3})?$", rest) and lines.peek() is None:
            raise lines.truncated()
        b = float(impact[1]) if impact else np.nan
        header = {"number": int(key[0]), "b": b if b >= 0 else np.nan}
        # The file says only whether there were collisions.
        is_empty = re.search(r"scattering_projectile_target\s+no|empty\s+yes", rest)
        lines.events += 1
        yield TextEvent(header | {"collisions": 0 if is_empty else -1}, rows, start)
    if open_events:
        raise lines.truncated()


def _back_to_last_collision(columns: dict[str, np.ndarray]) -> None:
    # Spectators stay, since a cascade freezes their Fermi motion.
    flight = np.where(columns["ncoll"] > 0, columns["t"] - columns["time_last_coll"], 0)
    for axis in "xyz":
        columns[axis] = columns[axis] - flight * columns[f"p{axis}"] / columns["p0"]
    columns["t"] = columns["t"] - flight

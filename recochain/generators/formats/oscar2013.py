"""OSCAR2013 particle lists as SMASH writes them: basic, extended, and with chosen columns."""

import re
from collections.abc import Iterator

import numpy as np

from recochain import limits
from recochain.generators.batch import Batch, TextEvent, batch_of, grouped, stacked
from recochain.generators.formats.headers import checked
from recochain.generators.formats.lines import Lines

_MARK = re.compile(r"#\s*event\s+(\d+)(?:\s+ensemble\s+(\d+))?\s+(in|out|end)\b\s*(\d*)(.*)")
_IMPACT = re.compile(r"impact\s+(-?\d+\.?\d*)")
_FIELDS = {
    **{name: name for name in ("pdg", "px", "py", "pz", "mass", "charge", "t", "x", "y", "z")},
    "p0": "energy",
    "ncoll": "collisions",
}
_UNITS = {"px": "GeV", "py": "GeV", "pz": "GeV", "mass": "GeV", "p0": "GeV", "x": "fm"}
# What an empty block takes in memory, counted in numbers.
_BLOCK_COST = 64
# The numbers of an event and its ensemble.
_Key = tuple[str, str | None]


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
        fields = {ours: columns[name] for name, ours in _FIELDS.items() if name in columns}
        yield checked(batch_of(events, fields), lines.name)


def _events(lines: Lines, title: str, n_columns: int) -> Iterator[TextEvent]:
    open_events = _OpenEvents(lines, n_columns)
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
            open_events.read((number, ensemble), lines.particle_count(float(count)), kind == "out")
            continue
        # Some versions repeat another event's number here, so a lone open event is the one.
        key = next(iter(open_events.blocks)) if len(open_events.blocks) == 1 else (number, ensemble)
        rows, start = open_events.pop(key)
        impact = _IMPACT.search(rest)
        if not re.search(r"\b(yes|no)$|^\s*(impact\s+\S+\.\d{3})?$", rest) and lines.peek() is None:
            raise lines.truncated()
        b = float(impact[1]) if impact else np.nan
        header = {"number": float(key[0]), "b": b if b >= 0 else np.nan}
        # The file says only whether there were collisions.
        is_empty = re.search(r"scattering_projectile_target\s+no|empty\s+yes", rest)
        lines.events += 1
        yield TextEvent(header | {"collisions": 0 if is_empty else -1}, rows, start)
    if open_events.blocks:
        raise lines.truncated()


class _OpenEvents:
    """The last `out` block of each event and ensemble, until its `end` line gives b."""

    def __init__(self, lines: Lines, n_columns: int) -> None:
        self.blocks: dict[_Key, tuple[np.ndarray, int]] = {}
        self._lines, self._n_columns, self._n_rows = lines, n_columns, 0
        self._no_rows = np.empty((0, n_columns))

    def read(self, key: _Key, n_rows: int, is_kept: bool) -> None:
        self.pop(key)
        held = (self._n_rows + n_rows) * self._n_columns + len(self.blocks) * _BLOCK_COST
        if held > limits.OPEN_NUMBERS:
            raise self._lines.error(
                f"the events that have not ended hold over {limits.OPEN_NUMBERS:,} numbers; "
                "write fewer ensembles or columns, and keep each event's `end` line"
            )
        start, rows = self._lines.number + 1, self._lines.rows(n_rows, self._n_columns)
        self.blocks[key] = rows if is_kept else self._no_rows, start
        self._n_rows += n_rows * is_kept

    def pop(self, key: _Key) -> tuple[np.ndarray, int]:
        """The rows and their first line."""
        # With Only_Final: IfNotEmpty, an event without a collision has no block.
        rows, start = self.blocks.pop(key, (self._no_rows, self._lines.number))
        self._n_rows -= len(rows)
        return rows, start


@np.errstate(all="ignore")  # a place that is not finite is refused later
def _back_to_last_collision(columns: dict[str, np.ndarray]) -> None:
    # Spectators stay, since a cascade freezes their Fermi motion.
    flight = np.where(columns["ncoll"] > 0, columns["t"] - columns["time_last_coll"], 0)
    for axis in "xyz":
        columns[axis] = columns[axis] - flight * columns[f"p{axis}"] / columns["p0"]
    columns["t"] = columns["t"] - flight

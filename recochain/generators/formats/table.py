"""Tables with one row for each particle, whose columns the user names."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from recochain import limits
from recochain.collection import Collection
from recochain.errors import InputError, listing
from recochain.generators.batch import Batch
from recochain.generators.formats.headers import checked
from recochain.generators.formats.lines import Lines
from recochain.generators.formats.plain_table import plain_numbers
from recochain.io.tables.header import (
    LONGEST_TITLE,
    SPACES,
    is_data,
    is_number,
    split,
    too_many_columns,
)

EVENT_NUMBER = "Event.number"
# Names that need no mapping.
USUAL_NAMES = {
    EVENT_NUMBER: "event",
    "Event.b": "b",
    **{f"Particle.{name}": name for name in ("pdg", "A", "Z", "px", "py", "pz", "mass")},
}
_TAIL_ROWS = 20

Columns = dict[str, np.ndarray]


def read(lines: Lines, mapping: Mapping[str, str]) -> Iterator[Batch]:
    return events_from_rows(_blocks(lines, mapping), lines.name)


def usual_columns(names: list[str], mapping: Mapping[str, str]) -> dict[str, str]:
    """The columns that are found without a mapping, in any letter case."""
    free = [name for name in names if name not in mapping.values()]

    def find(wanted: str) -> str | None:
        alike = [name for name in free if name.casefold() == wanted.casefold()]
        return wanted if wanted in alike else next(iter(alike), None)

    found = {key: find(name) for key, name in USUAL_NAMES.items()}
    # A lone z is a place beside x and y, unless A needs it as the charge.
    is_charge = find("Z") == find("z") and found["Particle.A"] and not found["Particle.pdg"]
    if find("x") and find("y") and find("z") and not is_charge:
        found |= {f"Particle.{name}": find(name) for name in "xyzt"}
        if found["Particle.Z"] == found["Particle.z"]:
            del found["Particle.Z"]
    return {key: name for key, name in found.items() if name}


def events_from_rows(blocks: Iterable[Columns], name: str) -> Iterator[Batch]:
    """Consecutive rows with the same event number are one event."""
    seen: list[np.ndarray] = []
    highest = -np.inf
    for batch in _batches(blocks, name):
        numbers = batch.header["number"]
        seen.append(numbers)
        if not (np.diff(numbers, prepend=highest) > 0).all():
            distinct, times = np.unique(np.concatenate(seen), return_counts=True)
            if times.max() > 1:
                raise InputError(
                    f"{name}: the rows of event {distinct[times.argmax()]:g} are not together; "
                    "sort the rows by event, or give joined jobs as separate files"
                )
        highest = max(highest, numbers.max())
        yield batch


def _batches(blocks: Iterable[Columns], name: str) -> Iterator[Batch]:
    # The last event so far, in pieces: joining them at each block would take quadratic time.
    rest: list[Columns] = []
    n_rest = 0
    for block in blocks:
        numbers = block[EVENT_NUMBER]
        if not len(numbers):
            continue
        before = np.concatenate(
            [rest[-1][EVENT_NUMBER][-1:] if rest else numbers[:1], numbers[:-1]]
        )
        starts = np.union1d(0, n_rest + np.flatnonzero(numbers != before))
        sizes = np.diff(starts, append=n_rest + len(numbers))
        if sizes.max() > limits.EVENT_ROWS:
            raise InputError(
                f"{name}: an event has over {limits.EVENT_ROWS:,} rows; check {EVENT_NUMBER}"
            )
        rest, n_rest = [*rest, block], sizes[-1]
        if len(starts) > 1:
            rows = _joined(rest)
            yield _batch({key: values[: starts[-1]] for key, values in rows.items()}, starts, name)
            rest = [{key: values[starts[-1] :] for key, values in rows.items()}]
    if rest:
        yield _batch(_joined(rest), np.array([0, n_rest]), name)


def _joined(blocks: list[Columns]) -> Columns:
    return {key: np.concatenate([block[key] for block in blocks]) for key in blocks[0]}


def _batch(rows: Columns, offsets: np.ndarray, name: str) -> Batch:
    header, particles = {}, {}
    for key, values in rows.items():
        collection, _, field = key.partition(".")
        if collection == "Particle":
            particles[field] = values
            continue
        header[field] = values[offsets[:-1]]
        if not np.array_equal(np.repeat(header[field], np.diff(offsets)), values, equal_nan=True):
            raise InputError(f"{name}: {key} varies within an event; check its column")
    return checked(Batch(header, Collection(particles, offsets)), name)


def _blocks(lines: Lines, mapping: Mapping[str, str]) -> Iterator[Columns]:
    delimiter, width, indices = _find_columns(lines, mapping)
    tail: list[str] = []
    used = list(indices.values())
    while text := lines.block():
        table = plain_numbers(text, delimiter, width, used)
        block = text[:-1].decode(errors="replace").rsplit("\n", -1 if table is None else _TAIL_ROWS)
        rows = [row for row in block[table is not None :] if is_data(row)]
        if table is None:
            if not rows:
                continue
            try:
                table = _parsed(rows, delimiter, width, used)
            except ValueError:
                raise _first_fault(lines, block, delimiter, width, used) from None
        tail = [*tail, *rows[-_TAIL_ROWS:]][-_TAIL_ROWS:]
        if lines.lacked_last_newline:
            _require_whole_number(lines, tail)
        yield dict(zip(indices, table.T, strict=True))


def _first_fault(lines: Lines, block: list[str], *layout: Any) -> InputError:
    for number, row in enumerate(block, lines.number - len(block) + 1):
        try:
            if is_data(row):
                _parsed([row], *layout)
        except ValueError:
            return lines.error(
                f"expected {layout[1]} columns, with numbers in those that are read, but found "
                f"{row.strip()[:60]!r}; correct or remove the line",
                number,
            )
    return lines.error("a quoted cell spans lines; put each row on one line")


def _parsed(rows: list[str], delimiter: str | None, width: int, used: list[int]) -> np.ndarray:
    text = "\n".join(rows)
    if delimiter != ",":
        text = text.replace(",", ".")  # a decimal comma
    # A field for each column makes loadtxt refuse rows of another width.
    types = [(str(i), float if i in used else "S1") for i in range(width)]
    load: Any = partial(
        np.loadtxt, dtype=types, comments=None, delimiter=delimiter, quotechar='"', ndmin=1
    )
    try:
        table = load(io.StringIO(text))
    except ValueError:  # only then, as the rewriting is slower than the parsing
        table = load(io.StringIO(_from_fortran(text)))
    return np.stack([table[str(i)] for i in used], axis=1)


def _from_fortran(text: str) -> str:
    """Without D exponents, and with a space before a minus sign that ran into a number."""
    return re.sub(r"(?<=\d)-", " -", re.sub(r"(?<=[\d.])[Dd](?=[-+]?\d)", "E", text))


def _require_whole_number(lines: Lines, rows: list[str]) -> None:
    """Where a program wrote every last cell equally long, a shorter one at the end was cut."""
    *before, last = (
        len(re.split(r"[\s,;]|(?<![EeDd])[-+]", row.strip())[-1].partition(".")[2]) for row in rows
    )
    if len(before) >= 10 and len(set(before)) == 1 and last < before[0]:
        raise lines.truncated()


def _find_columns(
    lines: Lines, mapping: Mapping[str, str]
) -> tuple[str | None, int, dict[str, int]]:
    """Pass over any title and the header. Returns the delimiter, the width and the indices."""
    above: list[str] = []
    for _ in range(LONGEST_TITLE):
        line = lines.peek()
        if line is None:
            break
        if not line.replace("\t", "").isprintable():
            break
        delimiter, cells = _cells(_from_fortran(line)[: limits.LINE_LENGTH])
        if len(cells) > limits.TABLE_COLUMNS:
            raise lines.error(too_many_columns(), lines.number + 1)
        if is_data(line) and sum(map(is_number, cells)) >= 4:
            headers = (_cells(text.lstrip("# "))[1] for text in reversed(above))
            # The best, since a row of units may stand under the names.
            names: list[str] = max(
                (names for names in headers if len(names) == len(cells)),
                key=lambda names: (
                    len(usual_columns(names, {})) + len({*names} & {*mapping.values()})
                ),
                default=[],
            )
            return delimiter, len(cells), _indices(lines, names, len(cells), mapping)
        if lines.next().strip(",;"):
            above.append(line)
    raise InputError(
        f"{lines.name} is not UrQMD, OSCAR2013, OSC1997A or a table of numbers; check the path, "
        "and that a compressed file ends in .gz"
    )


def _indices(
    lines: Lines, names: list[str], width: int, mapping: Mapping[str, str]
) -> dict[str, int]:
    indices = {}
    for key, column in (usual_columns(names, mapping) | dict(mapping)).items():
        alike = [i for i, name in enumerate(names) if name == column] or [
            i for i, name in enumerate(names) if name.casefold() == column.casefold()
        ]
        if not alike and column.isdecimal() and 1 <= int(column) <= width:
            alike = [int(column) - 1]
        if len(alike) != 1:
            raise InputError(
                f"--map {key}={column}: {lines.name} has {len(alike)} such columns; give one of "
                f"its names ({listing(names)}), or a number from 1 to {width}"
            )
        indices[key] = alike[0]
    if EVENT_NUMBER not in indices:
        columns = listing(names) if names else f"1 to {width}"
        raise InputError(
            f"{lines.name} is read as a table, with the columns {columns}; "
            f"name them with --map {EVENT_NUMBER}=COLUMN --map Particle.px=COLUMN and so on"
        )
    return indices


def _cells(line: str) -> tuple[str | None, list[str]]:
    # Where spaces separate the cells, a comma between digits is a decimal comma.
    has_spaces = len(line.replace(", ", ",").replace(" ,", ",").split()) > 3 and '"' not in line
    delimiter = next((mark for mark in ";\t" + "," * (not has_spaces) if mark in line), None)
    return delimiter, split(line, delimiter or SPACES)

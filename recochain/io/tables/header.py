"""Finds the separator and the names of a text table, under whatever stands above them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode

from recochain import limits
from recochain.errors import InputError

LONGEST_TITLE = 50
SPACES = " "
_MARKS = ",;\t|"
# What programs and spreadsheets write in place of a number, in lower case.
WORDS = {"true": "1", "false": "0"} | dict.fromkeys(
    ("", "na", "n/a", "#n/a", "<na>", "null", "none"), "nan"
)


@dataclass(frozen=True)
class Header:
    """The rows start after `lines` lines. A column without a name has an empty one."""

    delimiter: str
    names: list[str]
    lines: int


def is_data(line: str) -> bool:
    """False for a comment, and for a row of empty cells."""
    text = line.lstrip(' \t\r\n,;|"')
    return text[:1] not in ("", "#") or text.startswith("#N/A")


def is_number(cell: str) -> bool:
    try:
        float(cell.replace(",", "."))
    except ValueError:
        return False
    return True


def split(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == SPACES else line.rstrip("\r\n")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def too_many_columns() -> str:
    return f"the table has over {limits.TABLE_COLUMNS:,} columns; write only those that are needed"


def find_header(lines: Sequence[str], name: str) -> Header:
    """Of the lines with as many cells as the rows below, the one with the most names."""
    if not any(map(is_data, lines)):
        raise InputError(f"{name} is empty; write it again")
    stated = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0])
    delimiters = stated[1] if stated else _MARKS + SPACES
    headers = (header for mark in delimiters for header in _candidates(lines, mark))
    best = max(headers, key=lambda header: sum(map(_is_name, {*header.names})), default=None)
    if best is None:
        raise InputError(
            f"{name} has no header that names each column, above rows of numbers; add one, and "
            "quote any decimal commas (a list of files ends in .list, and a generator's text goes "
            "through `recochain convert`)"
        )
    return best


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    rows = []
    for line in lines:
        rows.append(split(line.lstrip("# "), delimiter))
        # Spaces are only a guess, and may stand in another separator's cells.
        if len(rows[-1]) > limits.TABLE_COLUMNS:
            if delimiter == SPACES and any(mark in line for mark in _MARKS):
                return
            raise InputError(too_many_columns())
    filled = [i for i, line in enumerate(lines) if is_data(line) and "sep=" not in line[:5]]
    numeric = [i for i in filled if any(map(_is_value, rows[i]))]
    for index, cells in enumerate(rows[:LONGEST_TITLE]):
        if 2 * sum(map(_is_name, cells)) <= sum(map(bool, cells)) or "sep=" in lines[index][:5]:
            continue
        if filled == [index]:  # a table without rows
            yield Header(delimiter, cells, index + 1)
        if not (below := [i for i in numeric if i > index]):
            continue
        width = mode(len(rows[i]) for i in below)
        usual = next(rows[i] for i in below if len(rows[i]) == width)
        # Rows or names may end in spare separators, but a cell without a name would shift them.
        if not any(cells[width:]) and not any(usual[len(cells) :]):
            has_units = below[0] == index + 2 and _are_units(split(lines[index + 1], delimiter))
            yield Header(delimiter, (cells + [""] * width)[:width], index + 1 + has_units)


def _are_units(cells: Sequence[str]) -> bool:
    """As opposed to a first row of missing values, or of a spreadsheet's errors."""
    words = [cell for cell in cells if cell.lower() not in WORDS and not cell.startswith("#")]
    return bool(words) and not any(map(_is_value, cells))


def _is_name(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not _is_value(cell) and cell[-1] not in ",;"


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("true", "false")

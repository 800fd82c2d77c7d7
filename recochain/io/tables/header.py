"""Finds the separator and the names of a text table, under whatever stands above them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from recochain.errors import InputError

LONGEST_TITLE = 50
SPACES = " "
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


def find_header(lines: Sequence[str], name: str) -> Header:
    """Of the lines with as many cells as the rows below, the one with the most names."""
    stated = re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0]) if lines else None
    delimiters = stated[1] if stated else ",;\t|" + SPACES
    headers = (header for mark in delimiters for header in _candidates(lines, mark))
    best = max(headers, key=lambda header: len(set(header.names) - {""}), default=None)
    if best is None:
        cause = "has no line of column names" if any(map(is_data, lines)) else "is empty"
        raise InputError(
            f"{name} {cause}; a table starts with a name for each column (a list of files ends in "
            ".list, and a generator's text goes through `recochain convert`)"
        )
    return best


def _candidates(lines: Sequence[str], delimiter: str) -> Iterator[Header]:
    rows = [split(line.lstrip("# "), delimiter) for line in lines]
    filled = [i for i, line in enumerate(lines) if is_data(line)]
    numeric = [i for i in filled if any(map(_is_value, rows[i]))]
    for index, cells in enumerate(rows[:LONGEST_TITLE]):
        names = [cell for cell in cells if cell and not _is_value(cell)]
        below = [i for i in numeric if i > index]
        widths = Counter(len(rows[i]) for i in below or filled[-1:])
        if 2 * len(names) <= sum(map(bool, cells)) or not widths or lines[index][:4] == "sep=":
            continue
        width = widths.most_common(1)[0][0]
        # Rows or names may end in spare separators, but a cell without a name would shift them.
        if any(cells[width:]) or (below and any(rows[below[-1]][len(cells) :])):
            continue
        # A row of units may stand under the names.
        has_units = bool(below) and index + 1 in filled and below[0] == index + 2
        has_units = has_units and any(cell.lower() not in WORDS for cell in rows[index + 1])
        if below or not numeric:
            yield Header(delimiter, (cells + [""] * width)[:width], index + 1 + has_units)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() in ("true", "false")

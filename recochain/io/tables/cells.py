"""Turns the cells of a text table into numbers, a block of one column at a time."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recochain.io.tables.header import WORDS

_GROUPED_BY_COMMAS = r"^[-+]?[1-9]\d{0,2},\d{3}$"


class TextColumn:
    """`problem` is set at the first cell that is no number, and ends the reading."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.problem: str | None = None
        # Where each decimal mark was first seen.
        self.marks: dict[str, str] = {}
        self.has_sure_decimal_comma = self.has_values = False
        self.digest = hashlib.sha256()
        self._is_plain = True

    def numbers(self, cells: Any, line_of: Callable[[int], int]) -> np.ndarray:
        def quoted(row: int) -> str:
            return f"'{cells[row].as_py()[:40]}' in line {line_of(row)}"

        # Rewriting is slower than parsing, and a parse that fails is slower still.
        values = _cast(cells) if self._is_plain else None
        if values is None:
            self._is_plain = False
            plain = _plain(cells)
            if (values := _cast(plain)) is None:
                self.problem = (
                    f"holds {quoted(_first_bad(plain))}, which is no number; correct it, or leave "
                    "a missing value empty"
                )
                return np.empty(0)
        text = bytes(cells.buffers()[2] or b"")
        for mark in ".,":
            if mark not in self.marks and mark.encode() in text:
                row = pc.index(pc.match_substring(cells, mark), True).as_py()
                self.marks |= {mark: quoted(row)} if row >= 0 else {}
        if "," in self.marks and not self.has_sure_decimal_comma:
            commas = pc.utf8_trim_whitespace(cells.filter(pc.match_substring(cells, ",")))
            is_grouped = pc.match_substring_regex(commas, _GROUPED_BY_COMMAS)
            self.has_sure_decimal_comma = is_grouped.false_count > 0
        missing = np.isnan(values)
        self.has_values |= not missing.all()
        # One pattern of bits for NaN and one for zero, however they were spelt.
        values = np.where(missing, np.nan, values + 0.0)
        self.digest.update(values.data)
        return values


def refuse_unsure_marks(columns: Sequence[TextColumn]) -> None:
    """1,234 is a thousand or about one, and only the rest of the file can tell which."""
    numeric = [column for column in columns if not column.problem]
    uses = Counter(mark for column in numeric for mark in column.marks)
    is_sure = any(column.has_sure_decimal_comma for column in numeric)
    trusted = "." if uses["."] > uses[","] else "," if uses[","] > uses["."] and is_sure else None
    for column in numeric:
        for mark in column.marks.keys() - {trusted}:
            column.problem = (
                f"holds {column.marks[mark]}, where '{mark}' may mark decimals or thousands; save "
                "the file with decimal points and without thousands separators"
            )


def _cast(cells: Any) -> np.ndarray | None:
    try:
        return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _plain(cells: Any) -> Any:
    cells = pc.utf8_trim(pc.ascii_lower(cells), " \t\"'\N{NO-BREAK SPACE}")
    cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "\N{MINUS SIGN}", "-")
    word = pc.index_in(cells, pa.array(list(WORDS)))
    return pc.coalesce(pa.array(list(WORDS.values())).take(word), cells)


def _first_bad(cells: Any) -> int:
    good, bad = 0, len(cells)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _cast(cells[good:middle]) is None else (middle, bad)
    return good

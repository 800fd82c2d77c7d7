"""A text table, parsed once into a temporary file from which any rows can be read."""

import gzip
import hashlib
import io
import json
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recochain import limits
from recochain.errors import InputError
from recochain.io.leaves import Leaf, LeafType, Values
from recochain.io.tables.cells import TextColumn, refuse_unsure_marks
from recochain.io.tables.header import LONGEST_TITLE, SPACES, Header, find_header, is_data
from recochain.io.tables.table_file import TableFile
from recochain.io.text import overlong_line

_BLOCK_CHARACTERS = 2**22
_LONGEST_CELL_LINES = 100


class CsvFile(TableFile):
    """All numbers are doubles, so that the types do not depend on how the cells are spelt."""

    kind = "CSV"

    def _load(self, stream: IO[bytes], resources: ExitStack) -> None:
        raw: Any = gzip.GzipFile(fileobj=stream) if self.name.lower().endswith(".gz") else stream
        encoding = json.detect_encoding(raw.read(4))
        raw.seek(0)
        text = io.TextIOWrapper(raw, encoding, "replace")
        resources.callback(text.detach)  # or it would close a stream that the user opened
        head = [line for _ in range(2 * LONGEST_TITLE) if (line := _next_line(text))]
        _require_short_lines("".join(head), 0)
        header = find_header(head, self.name)
        columns = {i: TextColumn(name) for i, name in enumerate(header.names) if name}
        store, edges = resources.enter_context(tempfile.TemporaryFile()), [0]  # noqa: SIM115
        leaves = {i: _StoredLeaf(column.name, store, edges) for i, column in columns.items()}
        for table, line_of in _blocks("".join(head[header.lines :]), text, header):
            edges.append(edges[-1] + table.num_rows)
            for index, column in columns.items():
                if not column.problem:
                    leaves[index].append(column.numbers(table[index].combine_chunks(), line_of))
        store.flush()
        refuse_unsure_marks(list(columns.values()))
        good = {i: column for i, column in columns.items() if not column.problem}
        digests = sorted(column.digest.digest() for column in good.values() if column.has_values)
        self.uuid, self.n_events = hashlib.sha256(b"".join(digests)).hexdigest()[:32], edges[-1]
        problems = {column.name: column.problem for column in columns.values() if column.problem}
        self._lay_out([leaves[index] for index in good], problems)


def _blocks(
    first: str, text: IO[str], header: Header
) -> Iterator[tuple[Any, Callable[[int], int]]]:
    """Tables of text, each with the way from its rows to the file's line numbers."""
    before = header.lines
    while block := first + text.read(_BLOCK_CHARACTERS) + _next_line(text):
        first, quotes = "", block.count('"')
        for _ in range(_LONGEST_CELL_LINES):  # a quoted cell may span lines
            if quotes % 2:
                line = _next_line(text)
                block, quotes = block + line, quotes + line.count('"')
        _require_short_lines(block, before)
        if header.delimiter == SPACES:
            block = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", block))
        n_lines = block.count("\n")
        # An empty line takes a cell in each column, and a comment takes none.
        if n_lines * len(header.names) > 8 * len(block):
            block = block.replace("\n\n", "\n#\n").replace("\n\n", "\n#\n")
        table, lines = _parsed(block, header, before)
        if table.num_rows:
            yield table, lines.__getitem__
        before += n_lines


def _next_line(text: IO[str]) -> str:
    return text.readline(limits.LINE_LENGTH + 1)


def _require_short_lines(block: str, before: int) -> None:
    if line := overlong_line(block, "\n"):
        raise InputError(
            f"line {before + line} is over {limits.LINE_LENGTH:,} characters; check that this is "
            "a table, or write fewer columns"
        )


def _parsed(block: str, header: Header, before: int) -> tuple[Any, np.ndarray]:
    skipped: list[int] = []
    uneven: list[Any] = []

    def note(row: Any) -> str:
        skipped.append(row.number)
        if not uneven and is_data(row.text):
            uneven.append(row)
        return "skip"

    data, names = block.encode(), list(map(str, range(len(header.names))))
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=header.delimiter, ignore_empty_lines=False, invalid_row_handler=note
        ),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    for row in uneven:
        raise InputError(
            f"line {before + row.number} has {row.actual_columns} cells where the table has "
            f"{len(names)} columns ({row.text[:60]!r}); correct or remove the line"
        )
    lines = np.setdiff1d(np.arange(table.num_rows + len(skipped)) + 1, skipped, True)
    empty = np.ones(table.num_rows, bool)
    for cells in table.columns:
        if empty.any():
            empty &= pc.equal(pc.utf8_trim_whitespace(cells), "").to_numpy()
    return table.filter(~empty) if empty.any() else table, before + lines[~empty]


class _StoredLeaf(Leaf):
    def __init__(self, name: str, store: IO[bytes], edges: list[int]) -> None:
        super().__init__(name)
        self._store, self._edges = store, edges
        self._places: list[tuple[int, int]] = []

    def append(self, values: np.ndarray) -> None:
        self._places.append((values.nbytes, self._store.tell()))
        self._store.write(values.data)

    @cached_property
    def type(self) -> LeafType:
        return LeafType(np.dtype(float), False)

    @cached_property
    def edges(self) -> Sequence[int]:
        return self._edges

    @property
    def n_bytes(self) -> int:
        return 8 * self._edges[-1]

    def _read_block(self, index: int) -> Values:
        return np.frombuffer(os.pread(self._store.fileno(), *self._places[index])), None

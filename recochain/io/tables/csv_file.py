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
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from recochain.errors import InputError
from recochain.io.leaves import Leaf, LeafType, Values
from recochain.io.tables.cells import TextColumn, refuse_unsure_marks
from recochain.io.tables.header import LONGEST_TITLE, SPACES, Header, find_header, is_data
from recochain.io.tables.table_file import TableFile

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
        head = list(islice(text, 2 * LONGEST_TITLE))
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
    while block := first + text.read(_BLOCK_CHARACTERS) + text.readline():
        first, quotes = "", block.count('"')
        for _ in range(_LONGEST_CELL_LINES):  # a quoted cell may span lines
            if quotes % 2:
                line = text.readline()
                block, quotes = block + line, quotes + line.count('"')
        if header.delimiter == SPACES:
            block = re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", block))
        table, lines = _parsed(block, header, before)
        if table.num_rows:
            yield table, lines.__getitem__
        before += block.count("\n")


def _parsed(block: str, header: Header, before: int) -> tuple[Any, np.ndarray]:
    odd: list[Any] = []

    def note(row: Any) -> str:
        odd.append(row)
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
    for row in odd:
        if is_data(row.text):
            raise InputError(
                f"line {before + row.number} has {row.actual_columns} cells where the table has "
                f"{len(names)} columns ({row.text[:60]!r}); correct or remove the line"
            )
    lines = np.setdiff1d(np.arange(table.num_rows + len(odd)) + 1, [r.number for r in odd], True)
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

"""Streams a text file, line by line or as rows of numbers, and knows the line number."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fsspec
import numpy as np

from recochain import limits
from recochain.errors import InputError, one_line
from recochain.io.text import overlong_line

_BLOCK_BYTES = 2**20
_BOM = b"\xef\xbb\xbf"


@contextmanager
def open_lines(path: str) -> Iterator["Lines"]:
    """A file that ends in .gz is decompressed."""
    try:
        system, location = fsspec.core.url_to_fs(path)
        stream = system.open(location, "rb")
    except OSError as error:
        raise InputError(f"cannot open {path}: {one_line(error)}; check the path") from error
    with stream:
        yield Lines(gzip.GzipFile(fileobj=stream) if path.lower().endswith(".gz") else stream, path)


class Lines:
    """`number` is that of the last line read. `events` counts whole events, for messages."""

    def __init__(self, stream: Any, name: str) -> None:
        self.name, self.number, self.events = name, 0, 0
        self._stream = stream
        self._text = self._unfinished = b""
        self._at = 0
        self.lacked_last_newline = False

    def peek(self) -> str | None:
        """The next line that is not empty, or None at the end."""
        while self._at < len(self._text) or self._refill():
            end = self._text.index(b"\n", self._at) + 1
            if line := self._text[self._at : end].removeprefix(_BOM).strip():
                return line.decode(errors="replace")
            self._at, self.number = end, self.number + 1
        return None

    def next(self) -> str:
        line = self.peek()
        if line is None:
            raise self.truncated()
        self._at, self.number = self._text.index(b"\n", self._at) + 1, self.number + 1
        return line

    def block(self) -> bytes:
        """The next megabyte or so, in whole lines; nothing at the end."""
        if self._at == len(self._text) and not self._refill():
            return b""
        block = self._text[self._at :]
        self._at, self.number = len(self._text), self.number + block.count(b"\n")
        return block

    def particle_count(self, stated: float) -> int:
        if not 0 <= stated <= limits.EVENT_ROWS or stated % 1:
            raise self.error(
                f"an event has {stated:,.10g} particles, and the limit is {limits.EVENT_ROWS:,}; "
                "correct the count, or split the event"
            )
        return int(stated)

    def rows(self, n_rows: int, n_columns: int, what: str | None = None) -> np.ndarray:
        from recochain.generators.formats.number_rows import parse_rows  # loads numba

        out, filled = np.empty((n_rows, n_columns)), 0
        while filled < n_rows:
            if self._at == len(self._text) and not self._refill():
                raise self.truncated()
            text = np.frombuffer(self._text, np.uint8)
            done, self._at, lines, is_stuck = parse_rows(text, self._at, out[filled:])
            filled, self.number = filled + done, self.number + lines
            if is_stuck:
                what = what or f"particle {filled + 1} of {n_rows}"
                raise self.unexpected(self.next(), f"{what}, as {n_columns} numbers")
        return out

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {line or self.number}: {cause}")

    def unexpected(self, line: str, expected: str) -> InputError:
        """For the line just read. If it is the last, the file was most likely cut there."""
        number = self.number
        if self.peek() is None:
            return self.truncated(number)
        return self.error(f"expected {expected}, but found {line[:60]!r}; {self._remedy()}", number)

    def truncated(self, line: int | None = None) -> InputError:
        return self.error(f"the file is truncated inside an event; {self._remedy()}", line)

    def _remedy(self) -> str:
        rest = f", or read its {self.events} whole events with --events :{self.events}"
        return "write the file again" + (rest if self.events else "")

    def _refill(self) -> bool:
        while True:
            try:
                # read1, as a full read would drop the good data before a damaged end.
                fresh = getattr(self._stream, "read1", self._stream.read)(_BLOCK_BYTES)
            except EOFError:
                raise self.truncated() from None
            except (OSError, zlib.error) as error:
                raise self.error(f"it cannot be read ({one_line(error)}); copy it again") from error
            if b"\n" not in fresh:  # a spreadsheet may end its lines as an old Mac did
                fresh = fresh.replace(b"\r", b"\n")
            self.lacked_last_newline |= not fresh and bool(self._unfinished)
            text = self._unfinished + (fresh or b"\n" * bool(self._unfinished))
            end = text.rfind(b"\n") + 1
            self._text, self._unfinished, self._at = text[:end], text[end:], 0
            if line := overlong_line(text, b"\n"):
                raise self.error(
                    f"the line is over {limits.LINE_LENGTH:,} bytes; this is no generator file, so "
                    "check the path",
                    self.number + line,
                )
            if end or not fresh:
                return bool(end)

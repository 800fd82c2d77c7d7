"""Reads the files that are taken whole, and finds overlong lines in those that are streamed."""

import os
from pathlib import Path
from typing import AnyStr

from recochain import limits
from recochain.errors import InputError


def read_bytes(
    path: str | os.PathLike[str], what: str, largest: int, remedy: str = "check the path"
) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            # A pipe states no size.
            content = file.read(size or largest + 1) if size <= largest else b""
    except OSError as error:
        raise InputError(
            f"cannot read the {what} {path}: {error.strerror}; check the path"
        ) from None
    if max(size, len(content)) > largest:
        raise InputError(f"the {what} {path} is over {limits.in_megabytes(largest)}; {remedy}")
    return content


def read_text(path: str | os.PathLike[str], what: str, largest: int | None = None) -> str:
    content = read_bytes(path, what, largest or limits.TEXT_FILE_BYTES)
    # Only comments hold other characters than ASCII, so their encoding does not matter.
    return content.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def overlong_line(text: AnyStr, newline: AnyStr) -> int | None:
    """The number, from 1, of the first line beyond the limit. It strides, so it costs nothing."""
    start = 0
    while len(text) - start > limits.LINE_LENGTH:
        end = text.rfind(newline, start, start + limits.LINE_LENGTH + 1)
        if end < 0:
            return text.count(newline, 0, start) + 1
        start = end + 1
    return None

"""Reads a small text file that the user named."""

import os
from pathlib import Path

from recochain.errors import InputError

_LARGEST = 64 * 2**20


def read_text(path: str | os.PathLike[str], what: str) -> str:
    file = Path(path).expanduser()
    try:
        if file.stat().st_size > _LARGEST:
            raise InputError(f"the {what} {path} is over {_LARGEST >> 20} MB; check the path")
        # Only comments hold other characters than ASCII, so their encoding does not matter.
        return file.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InputError(
            f"cannot read the {what} {path}: {error.strerror}; check the path"
        ) from None

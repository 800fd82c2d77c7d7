"""Publishes files by renaming, so that a file with its final name is always whole."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recochain.errors import ConfigurationError, OutputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: Path, overwrite: bool, inputs: Iterable[str] = ()) -> None:
    """Refuse an output path that would destroy something or that cannot be written."""
    if path.exists():
        # os.path.exists, since a parameter that is no path may be too long for one.
        if any(os.path.exists(given) and path.samefile(given) for given in inputs):  # noqa: PTH110
            raise ConfigurationError(f"the output {path} is also an input; choose another path")
        if not path.is_file():
            raise ConfigurationError(f"the output {path} is not a regular file; name a file")
        _refuse_replacing(path, overwrite)
    require_writable(path.parent)


def require_writable(folder: Path) -> None:
    nearest = next(parent for parent in (folder, *folder.absolute().parents) if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ConfigurationError(f"{nearest} is not a folder that can be written; choose another")


@contextmanager
def published(path: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden path to write to. It becomes `path` only if the block ends well."""
    path = path.resolve()  # through a link, to the disk that the user chose
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name[:200]}.{secrets.token_hex(4)}.tmp")
    try:
        yield temporary
        with temporary.open("rb") as file:
            os.fsync(file.fileno())
        if not overwrite:
            _claim(path, temporary)
        temporary.replace(path)
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OutputError(f"{path} cannot be written: {error.strerror}; make room") from None
        raise
    finally:
        temporary.unlink(missing_ok=True)


def _claim(path: Path, temporary: Path) -> None:
    """Of two jobs that finish at once, only one can make the link."""
    try:
        path.hardlink_to(temporary)
    except OSError:  # it exists, or the file system has no links
        if path.exists():
            _refuse_replacing(path, overwrite=False)


def _refuse_replacing(path: Path, overwrite: bool) -> None:
    if not overwrite:
        raise ConfigurationError(
            f"{path} exists; choose another path, or replace it with --overwrite (overwrite=True)"
        )

"""Calls foreign code in a copy of this process, so that it leaves no trace here."""

import os
import pickle
import signal
import tempfile
import traceback
from collections.abc import Callable
from typing import IO, NoReturn, TypeVar

from recochain.errors import TaskError

T = TypeVar("T")


def in_fork(name: str, function: Callable[[], T]) -> T:
    """The function's result. What it prints is dropped, unless it fails."""
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as printed:
        child = os.fork()
        if child == 0:
            _answer(function, result, printed)
        try:
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        except BaseException:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            raise
        result.seek(0)
        # Fortran's STOP exits with status 0.
        if status == 0 and (answer := result.read()):
            return pickle.loads(answer)
        printed.seek(0)
        last_words = " ".join(printed.read().decode(errors="replace").split())[-300:]
        raise TaskError(f"{name} stopped with status {status}: {last_words or 'it gave no cause'}")


def _answer(function: Callable[[], object], result: IO[bytes], printed: IO[bytes]) -> NoReturn:
    try:
        for descriptor in (1, 2):
            os.dup2(printed.fileno(), descriptor)
        pickle.dump(function(), result)
        result.flush()
        os._exit(0)
    except BaseException:
        os.write(printed.fileno(), traceback.format_exc().encode())
    finally:
        os._exit(1)

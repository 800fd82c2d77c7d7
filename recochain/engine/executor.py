"""Where jobs are done, and how a failure comes back from another process."""

import pickle
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from recochain.engine.worker import Job, Worker
from recochain.errors import RecochainError

T = TypeVar("T")


class Executor(ABC):
    @abstractmethod
    def size(self) -> int:
        """How many jobs it does at once."""

    @abstractmethod
    def map(
        self, worker: Worker, jobs: Iterable[Job[T]], are_light: bool = True
    ) -> Generator[T, None, None]:
        """Yield the results in order, then call `finish` on the tasks. Jobs `are_light` when no
        events travel with them or with their results, so that any number may wait."""


class InProcess(Executor):
    def size(self) -> int:
        return 1

    def map(
        self, worker: Worker, jobs: Iterable[Job[T]], are_light: bool = True
    ) -> Generator[T, None, None]:
        yield from (job.do(worker) for job in jobs)
        worker.runner.finish()


class WorkerTraceback(Exception):
    """Stands for an exception that could not travel."""


class Failure:
    """One of our errors on its way back. Pickling alone would drop its cause and traceback."""

    def __init__(self, error: RecochainError) -> None:
        self.cause = error.__cause__ and _portable(error.__cause__)
        self.error = _unchained(error)


def _portable(cause: BaseException) -> BaseException:
    text = "In the worker:\n" + "".join(traceback.format_exception(cause)).rstrip()
    try:
        copied = pickle.loads(pickle.dumps(_unchained(cause)))
    except Exception:  # a user's exception may not survive pickling
        return WorkerTraceback(text)
    copied.__notes__ = [text]
    return copied


def _unchained(error: BaseException) -> BaseException:
    """Once Dask is imported, an exception is pickled with all that led to it."""
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


def attempt(work: Callable[[], T]) -> T | Failure:
    try:
        return work()
    except RecochainError as error:
        return Failure(error)


def outcome(answer: T | Failure) -> T:
    if isinstance(answer, Failure):
        raise answer.error from answer.cause
    return answer

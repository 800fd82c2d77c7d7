"""Does jobs in forked processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from recochain.engine.executor import Executor, Failure, attempt, outcome
from recochain.engine.worker import Job, Worker
from recochain.errors import TaskError

T = TypeVar("T")

# Set in worker processes only.
_worker: Worker
_all_finishing: Any


class Pool(Executor):
    """Forked workers know the tasks that a steering script defines, need no __main__ guard in
    it, and start with the libraries loaded."""

    def __init__(self, processes: int) -> None:
        self._processes = processes

    def size(self) -> int:
        return self._processes

    def map(
        self, worker: Worker, jobs: Iterable[Job[T]], are_light: bool = True
    ) -> Generator[T, None, None]:
        worker.source.close()  # they must not share the parent's open files
        fork, size = multiprocessing.get_context("fork"), self._processes
        others = set(multiprocessing.active_children())
        pool = ProcessPoolExecutor(size, fork, _start, (worker, fork.Barrier(size)))
        waiting: deque[tuple[Job[T], Future[T | Failure]]] = deque()
        try:
            for job in jobs:
                waiting.append((job, pool.submit(_do, job)))
                if len(waiting) > (4 if are_light else 2) * size:
                    yield _oldest(waiting)
            while waiting:
                yield _oldest(waiting)
            for finished in [pool.submit(_finish) for _ in range(size)]:
                outcome(finished.result())
        except BrokenProcessPool as error:
            where = f" at or after {waiting[0][0]}" if waiting else ""
            raise TaskError(f"a worker process died{where}; it crashed or was killed") from error
        except BaseException:
            for child in set(multiprocessing.active_children()) - others:
                child.kill()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _oldest(waiting: deque[tuple[Job[T], Future[T | Failure]]]) -> T:
    result = outcome(waiting[0][1].result())
    waiting.popleft()
    return result


def _start(worker: Worker, barrier: Any) -> None:
    global _worker, _all_finishing
    _worker, _all_finishing = worker, barrier
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do(job: Job[T]) -> T | Failure:
    return attempt(lambda: job.do(_worker))


def _finish() -> Failure | None:
    _all_finishing.wait()  # so that no process takes two of these calls
    return attempt(_worker.runner.finish)

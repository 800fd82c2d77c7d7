"""Does jobs in this process or in worker processes, and returns the results in order."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from recochain.chunk import Chunk
from recochain.engine.jobs import Job, Worker
from recochain.engine.summary import Summary
from recochain.errors import TaskError

Result = tuple[list[Chunk], Summary]

# Set in worker processes only.
_worker: Worker
_all_finishing: Any


def results(worker: Worker, jobs: Iterable[Job], processes: int) -> Generator[Result, None, None]:
    if processes == 1:
        yield from map(worker.do, jobs)
        worker.runner.finish()
        return
    # Forked workers know the tasks that a steering script defines, need no __main__ guard in
    # it, and start with the libraries loaded. They must not share the parent's open files.
    worker.source.close()
    fork = multiprocessing.get_context("fork")
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, fork, _start, (worker, fork.Barrier(processes)))
    waiting: deque[tuple[Job, Future[Result]]] = deque()
    try:
        for job in jobs:
            waiting.append((job, pool.submit(_do, job)))
            if len(waiting) > 2 * processes:
                yield _oldest(waiting)
        while waiting:
            yield _oldest(waiting)
        for finished in [pool.submit(_finish) for _ in range(processes)]:
            finished.result()
    except BrokenProcessPool as error:
        where = f" at or after {waiting[0][0].spans[0]}" if waiting else ""
        raise TaskError(f"a worker process died{where}; it crashed or was killed") from error
    except BaseException:
        for child in set(multiprocessing.active_children()) - others:
            child.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _oldest(waiting: deque[tuple[Job, Future[Result]]]) -> Result:
    result = waiting[0][1].result()
    waiting.popleft()
    return result


def _start(worker: Worker, barrier: Any) -> None:
    global _worker, _all_finishing
    _worker, _all_finishing = worker, barrier
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _do(job: Job) -> Result:
    return _worker.do(job)


def _finish() -> None:
    _all_finishing.wait()  # so that no process takes two of these calls
    _worker.runner.finish()

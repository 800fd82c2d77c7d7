"""Does jobs on a Dask cluster, whose workers see the same files as this process."""

import os
import pickle
import secrets
import sys
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import distributed
from distributed.comm import CommClosedError

from recochain.engine import remote
from recochain.engine.executor import Executor, Failure, outcome
from recochain.engine.worker import Job, Worker
from recochain.errors import ConfigurationError, TaskError, one_line

T = TypeVar("T")

_CONNECT_SECONDS = 10
# A cluster that scales itself has to see the work ahead.
_LIGHT_JOBS_AHEAD = 10_000


class Cluster(Executor):
    def __init__(self, executor: Any) -> None:
        self._given = os.fspath(executor) if isinstance(executor, os.PathLike) else executor
        if not isinstance(self._given, str | distributed.Client | distributed.deploy.Cluster):
            raise ConfigurationError(
                f"the executor is a {type(executor).__name__}; give a Dask client or its "
                "scheduler's address, or workers=N for processes on this machine"
            )
        if not self.size():
            print("recochain: waiting for Dask workers", file=sys.stderr)

    def size(self) -> int:
        with self._connected() as client:
            return _threads(client)

    def map(
        self, worker: Worker, jobs: Iterable[Job[T]], are_light: bool = True
    ) -> Generator[T, None, None]:
        run, parcel = secrets.token_hex(8), remote.packed(worker)
        waiting: deque[tuple[Job[T], Any]] = deque()
        with self._connected() as client:
            # Unlike scattered data, a task's result is made again when its worker dies.
            chain = client.submit(bytes, parcel, key=f"recochain-chain-{run}")
            try:
                for number, job in enumerate(jobs):
                    key = (f"recochain-{type(job).__name__}-{run}", number)
                    arguments = run, chain, pickle.dumps(job)
                    future = client.submit(remote.do, *arguments, key=key, priority=-number)
                    waiting.append((job, future))
                    if len(waiting) > (_LIGHT_JOBS_AHEAD if are_light else 2 * _threads(client)):
                        yield _result(*waiting.popleft())
                while waiting:
                    yield _result(*waiting.popleft())
                for answer in client.run(remote.finish, run, on_error="return").values():
                    if isinstance(answer, Failure):  # any other error is a worker's that has left
                        outcome(answer)
            except BaseException:
                with suppress(Exception):  # the scheduler may be what failed
                    client.cancel([chain, *(future for _, future in waiting)])
                    client.run(remote.forget, run, on_error="ignore")
                raise

    @contextmanager
    def _connected(self) -> Iterator[Any]:
        if isinstance(self._given, distributed.Client):
            yield self._given
            return
        is_file = isinstance(self._given, str) and self._given.endswith(".json")
        if is_file and not os.path.isfile(self._given):  # noqa: PTH113
            raise ConfigurationError(
                f"the scheduler file {self._given} does not exist; start the scheduler"
            )
        try:
            client = distributed.Client(
                **{"scheduler_file" if is_file else "address": self._given},
                timeout=_CONNECT_SECONDS,
                set_as_default=False,
            )
        except (OSError, ValueError, AssertionError) as error:
            raise ConfigurationError(
                f"no Dask scheduler answers at {self._given} ({one_line(error)}); check that it "
                "runs, and give its address as tcp://HOST:PORT"
            ) from error
        with client:
            yield client


def _threads(client: Any) -> int:
    return sum(client.nthreads().values())


def _result(job: Job[T], future: Any) -> T:
    try:
        answer = future.result()
    except distributed.KilledWorker as error:
        raise TaskError(
            f"each worker that took {job} died; it crashed, or was killed for its memory or time"
        ) from error
    except (CancelledError, CommClosedError):
        raise TaskError(f"Dask gave up {job}; check that its scheduler still runs") from None
    except Exception as error:
        raise TaskError(f"a Dask worker failed ({job}): {one_line(error)}") from error
    return outcome(answer)

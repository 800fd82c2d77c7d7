"""Takes a chain to a Dask worker, and does its jobs there."""

import functools
import io
import marshal
import os
import pickle
import sys
import threading
from importlib.metadata import packages_distributions
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from recochain import plugins
from recochain.engine.executor import Failure, attempt
from recochain.engine.provenance import jsonable, versions
from recochain.engine.worker import Worker
from recochain.errors import ConfigurationError, one_line
from recochain.io.comparison import first_difference

# By run and thread, since neither tasks nor open files are safe to share.
_workers: dict[tuple[str, int], Worker] = {}
_unpacking = threading.Lock()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, item: Any) -> Any:
        if isinstance(item, CodeType):  # cloudpickle would drop its file's name from tracebacks
            return marshal.loads, (marshal.dumps(item),)
        return super().reducer_override(item)


def packed(worker: Worker) -> bytes:
    """The user's own modules travel whole: a worker may lack them, or have an older import."""
    own = [
        m for m in _own_modules() if m.__name__ not in cloudpickle.list_registry_pickle_by_value()
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(pickled := io.BytesIO()).dump(worker)
    except Exception as error:
        raise ConfigurationError(
            f"the chain cannot be sent to Dask ({one_line(error)}); give files by their paths, "
            "and open what a task needs in its init"
        ) from error
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    folders = Path.cwd(), set(map(str, _script_folders()))
    return pickle.dumps((*folders, versions(), _conditions(worker), pickled.getvalue()))


def do(run: str, parcel: bytes, job: bytes) -> Any:
    return attempt(lambda: pickle.loads(job).do(_worker_for(run, parcel)))


def finish(run: str) -> Failure | None:
    def finish_all() -> None:
        for worker in _taken(run):
            worker.source.close()
            worker.runner.finish()

    return attempt(finish_all)


def forget(run: str) -> None:
    _taken(run)


def _taken(run: str) -> list[Worker]:
    return [_workers.pop(key) for key in list(_workers) if key[0] == run]


def _worker_for(run: str, parcel: bytes) -> Worker:
    folder, imports, libraries, conditions, pickled = pickle.loads(parcel)
    key = run, threading.get_ident()
    try:
        os.chdir(folder)  # for relative paths, in any task's parameters too
        if key not in _workers:
            sys.path += imports - set(sys.path)  # for what a task imports as it runs
            _require_same(libraries, versions(), "versions")
            with _unpacking:
                worker = pickle.loads(pickled)
            _require_same(conditions, _conditions(worker), "conditions")
            _workers[key] = worker
    except (OSError, ImportError) as error:
        raise ConfigurationError(
            f"a Dask worker cannot load the chain ({one_line(error)}); it needs the same files "
            "and packages as this process"
        ) from error
    return _workers[key]


def _require_same(sent: Any, own: Any, what: str) -> None:
    if found := first_difference(sent, own, what):
        raise ConfigurationError(
            f"this process and a Dask worker differ in {found}; give both the same files and "
            "packages, and restart the workers"
        )


def _conditions(worker: Worker) -> dict[str, Any]:
    return jsonable({step.label: step.task.conditions() for step in worker.plan.steps})


def _script_folders() -> set[Path]:
    main = getattr(sys.modules["__main__"], "__file__", None)
    return {Path.cwd(), *plugins.script_folders, *([Path(main).resolve().parent] if main else [])}


def _own_modules() -> list[ModuleType]:
    """Those that are not installed, and lie beside a steering script or in the working folder."""
    folders, found = _script_folders(), []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if file and file.endswith(".py") and name == module.__name__:
            depth = name.count(".") + file.endswith("__init__.py")
            if folders & set(Path(file).absolute().parents[depth : depth + 1]):
                found.append(module)
    return [module for module in found if module.__name__.partition(".")[0] not in _installed()]


@functools.cache
def _installed() -> set[str]:
    return set(packages_distributions())

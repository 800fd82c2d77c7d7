"""An ONNX file with its card, opened in onnxruntime."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
from pydantic import ValidationError

from recochain import limits, plugins
from recochain.errors import InputError, listing, one_line
from recochain.io.stored import load_record
from recochain.io.text import read_bytes
from recochain.models.card import CARD_KEY, CHECKSUM_DIGITS, CHECKSUM_KEY, FORMAT, Card
from recochain.parameters import explain

# Graphs with the same content share a session for as long as one of them lives.
_SESSIONS = WeakValueDictionary[tuple[str, int, int], onnxruntime.InferenceSession]()


class Graph:
    # Onnxruntime is fastest while a call's activations stay in the processor's cache.
    rows_per_call = 4096

    def __init__(self, serialized: bytes, threads: int = 1) -> None:
        self.hash = hashlib.sha256(serialized).hexdigest()
        # A session's threads do not survive a fork.
        key = self.hash, threads, os.getpid()
        self._session = _SESSIONS[key] = _SESSIONS.get(key) or _new_session(serialized, threads)
        self.inputs = [each.name for each in self._session.get_inputs()]
        self.outputs = [each.name for each in self._session.get_outputs()]

    def run(
        self, inputs: Mapping[str, np.ndarray], outputs: Sequence[str] | None = None
    ) -> dict[str, np.ndarray]:
        names = outputs or self.outputs
        return dict(zip(names, self._session.run(names, inputs), strict=True))


def _new_session(serialized: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Left to itself, onnxruntime takes every core of a batch node and may hang on its limits.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(serialized, options, ["CPUExecutionProvider"])


def bundled_models() -> dict[str, Path]:
    """An entry point gives a model's name, and the package that holds NAME.onnx."""
    points = plugins.registered("models")
    return {name: Path(str(files(points[name].module) / f"{name}.onnx")) for name in points}


class Model(Graph):
    """From a file, or by a bundled model's name. With `task`, another task's model is refused."""

    def __init__(
        self, path: str | os.PathLike[str], task: str | None = None, threads: int = 1
    ) -> None:
        file = Path(path).expanduser()
        if not file.is_file():
            bundled = bundled_models()
            file = bundled.get(os.fspath(path), file)
            if not file.is_file():
                raise InputError(
                    f"the model {path} does not exist; make one with `recochain train`, or name a "
                    f"bundled one: {listing(bundled)}"
                )
        if file.suffix.lower() == ".xml":
            raise InputError(f"{path} is no ONNX model; convert it with `recochain import-tmva`")
        graph = read_bytes(file, "model", limits.MODEL_BYTES)
        try:
            super().__init__(graph, threads)
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(
                f"the model {path} is damaged or not ONNX ({one_line(error)}); copy it again"
            ) from error
        self.metadata = self._session.get_modelmeta().custom_metadata_map
        stored = self.metadata.get(CARD_KEY)
        if stored is None:
            raise InputError(
                f"the model {path} has no card; if it is your own electron classifier, name its "
                "inputs with `recochain import-onnx`, or else make one with `recochain train`"
            )
        try:
            self.card = Card(**load_record(stored, f"the model {path}", FORMAT))
        except ValidationError as error:
            raise InputError(
                f"the card of {path} is damaged: {explain(error)}; copy it again"
            ) from None
        checksum = self.metadata.get(CHECKSUM_KEY)
        if checksum not in (None, hashlib.sha256(graph[:-CHECKSUM_DIGITS]).hexdigest()):
            raise InputError(
                f"the model {path} is damaged or was edited; copy it again, or after an edit "
                f"remove {CHECKSUM_KEY} from its metadata"
            )
        self.rows_per_call = self.card.details.get("rows_per_call", self.rows_per_call)
        if task is not None and self.card.task != task:
            raise InputError(f"{path} is a model for {self.card.task}; give one for {task}")


def names_a_model(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).lower().endswith(".onnx") or os.fspath(path) in bundled_models()

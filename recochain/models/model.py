"""An ONNX file with its card, opened in onnxruntime."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import ValidationError

from recochain.errors import InputError, one_line
from recochain.io.stored import load_record
from recochain.models.card import CARD_KEY, FORMAT, Card
from recochain.parameters import explain

_LARGEST = 2**30


def open_session(graph: bytes, threads: int = 1) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Left to itself, onnxruntime takes every core of a batch node and may hang on its limits.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Model:
    """With `task` given, a model made for another task is refused."""

    def __init__(
        self, path: str | os.PathLike[str], task: str | None = None, threads: int = 1
    ) -> None:
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"the model {path} does not exist; make one with `recochain train`")
        if file.stat().st_size > _LARGEST:
            raise InputError(f"the model {path} is over {_LARGEST >> 20} MB; check the path")
        graph = file.read_bytes()
        self.hash = hashlib.sha256(graph).hexdigest()
        try:
            self._session = open_session(graph, threads)
        except Exception as error:  # onnxruntime's errors share no base class
            raise InputError(
                f"the model {path} is damaged or not ONNX ({one_line(error)}); copy it again"
            ) from error
        stored = self._session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
        if stored is None:
            raise InputError(f"the model {path} has no card; make one with `recochain train`")
        try:
            self.card = Card(**load_record(stored, f"the model {path}", FORMAT))
        except ValidationError as error:
            raise InputError(f"the card of {path} is damaged: {explain(error)}") from None
        if task is not None and self.card.task != task:
            raise InputError(f"{path} is a model for {self.card.task}; give one for {task}")
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        return dict(zip(self._outputs, self._session.run(self._outputs, inputs), strict=True))

"""The options of `import-tmva` and `import-onnx`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, field_validator

from recochain.errors import ConfigurationError, choices
from recochain.parameters import Parameters, parameter

_LARGEST = float(np.finfo(np.float32).max)
Mark = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


def _listed(given: Any) -> Any:
    return [item.strip() for item in given.split(",")] if isinstance(given, str) else given


class ImportOptions(Parameters):
    missing: dict[str, Mark] = parameter(
        {}, "what the training had in place of NaN, by column; the key * is for all columns"
    )
    momentum: str = parameter("p", "the column with the momentum", min_length=1)
    overwrite: bool = parameter(False, "replace an existing model")

    @field_validator("missing", mode="before")
    @classmethod
    def _by_column(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {} if given is None else {"*": given}

    def marks(self, columns: Sequence[str]) -> dict[str, float]:
        for name in self.missing.keys() - {"*", *columns}:
            raise ConfigurationError(
                f"--missing names '{name}', which the model does not read; {choices(name, columns)}"
            )
        found = {name: self.missing.get(name, self.missing.get("*")) for name in columns}
        return {name: mark for name, mark in found.items() if mark is not None}


class TmvaOptions(ImportOptions):
    intervals: Annotated[tuple[float, ...] | None, BeforeValidator(_listed)] = parameter(
        None, "momentum edges, one more than there are files"
    )

    @field_validator("intervals")
    @classmethod
    def _rise(cls, edges: tuple[float, ...] | None) -> Any:
        if edges is not None and (np.diff(edges) <= 0).any():
            raise ValueError("the edges must rise")
        return edges


class OnnxOptions(ImportOptions):
    features: Annotated[tuple[str, ...] | None, BeforeValidator(_listed)] = parameter(
        None, "the columns, in the order of the training"
    )
    score_output: str | None = parameter(None, "the output with the scores, if there are several")
    signal_class: str | int | None = parameter(None, "the electrons' label, or else their index")
    scores_are: Literal["probabilities", "logits", "raw"] = parameter(
        "probabilities", "logits get a sigmoid or a softmax; raw scores may have any range"
    )

    @field_validator("features")
    @classmethod
    def _are_distinct(cls, names: tuple[str, ...] | None) -> Any:
        if names is not None and not (all(names) and 0 < len(names) == len(set(names))):
            raise ValueError("name at least one feature, and each once")
        return names

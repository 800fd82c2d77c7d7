"""The kinds of option that training and importing share."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from recochain.errors import ConfigurationError, choices

_LARGEST = float(np.finfo(np.float32).max)


def _listed(given: Any) -> Any:
    if isinstance(given, str):
        return [item.strip() for item in given.split(",") if item.strip()]
    return given


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    if not (all(names) and 0 < len(names) == len(set(names))):
        raise ValueError("name at least one feature, and each once")
    return names


def _rising(edges: tuple[float, ...]) -> tuple[float, ...]:
    if len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise ValueError("the momenta must rise; give two or more rising edges")
    return edges


def _by_column(given: Any) -> Any:
    named = given if isinstance(given, dict) else {} if given is None else {"*": given}
    return {name: np.ravel(marks).tolist() for name, marks in named.items()}


COMMA_LIST = BeforeValidator(_listed)
Features = Annotated[tuple[str, ...], COMMA_LIST, AfterValidator(_distinct)]
Edges = Annotated[tuple[float, ...], COMMA_LIST, AfterValidator(_rising)]
Mark = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]
# The numbers that mean no measurement, by column. The key * is for all columns.
Marks = Annotated[dict[str, tuple[Mark, ...]], BeforeValidator(_by_column)]


def require_read(marked: Iterable[str], columns: Sequence[str]) -> None:
    for name in set(marked) - {"*", *columns}:
        raise ConfigurationError(f"--missing {name}: it is not read; {choices(name, columns)}")

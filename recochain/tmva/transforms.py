"""TMVA's transforms of the inputs.

Each takes and gives float32, with a row for each variable. In between it has TMVA's own precision
and order of operations, since a value that is off by one bit may cross a tree's cut.
"""

from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from recochain.models.builder import Value
from recochain.tmva.cumulative import read_cumulative
from recochain.tmva.document import children, damaged, last, number, numbers, text, unsupported

Transform = Callable[[Value], Value]


def read_transform(element: Element, variables: Sequence[Element]) -> Transform:
    name = text(element, "Name")
    if name not in _READERS:
        raise unsupported(f"the transform {name}")
    read, written = (_selected(element, side, variables) for side in ("Input", "Output"))
    if not len(read) == len(written) <= len(variables):
        raise damaged(f"{name} has {len(read)} inputs and {len(written)} outputs")
    transform, every = _READERS[name](element, len(read)), list(range(len(variables)))
    if read == written == every:
        return transform
    rows = np.array(every)
    rows[written] = len(every) + np.arange(len(written))
    return lambda x: x.op("Concat", transform(x.take(read)), axis=0).take(rows)


def _selected(element: Element, side: str, variables: Sequence[Element]) -> list[int]:
    if element.find("Selection") is None:
        return list(range(len(variables)))
    labels = [variable.get("Label") for variable in variables]
    rows = []
    for entry in children(element, f"Selection/{side}/{side}"):
        kind, label = text(entry, "Type"), text(entry, "Label")
        if kind != "Variable":
            raise unsupported(f"a transform of the {kind.lower()} {label}")
        if label not in labels:
            raise damaged(f"a transform names {label}, which is not a variable")
        rows.append(labels.index(label))
    return rows


def _normalize(element: Element, size: int) -> Transform:
    ranges = children(last(element, "Class"), "Ranges/Range")
    limits = np.array([[[number(r, end)] for r in ranges] for end in ("Min", "Max")], np.float32)
    low, high = limits
    if len(ranges) != size or (high <= low).any():
        raise damaged("Normalize lacks a variable's range")
    if element.get("UseOffsetOrNot") == "NoOffset":
        return lambda x: x / abs(limits).max(axis=0)
    scale = 1 / (high - low).astype(np.float64)
    return lambda x: (x - low) * (2 * scale) - 1


def _decorrelate(element: Element, size: int) -> Transform:
    matrix = numbers(last(element, "Matrix"), size**2).reshape(size, size)
    return lambda x: (matrix @ x.astype(np.float64)).astype(np.float32)


def _principal_components(element: Element, size: int) -> Transform:
    mean = numbers(last(element, "Statistics"), size)[:, None]
    vectors = numbers(last(element, "Eigenvectors"), size**2).reshape(size, size)
    return lambda x: (vectors.T @ (x.astype(np.float64) - mean)).astype(np.float32)


_READERS: dict[str, Callable[[Element, int], Transform]] = {
    "Normalize": _normalize,
    "Decorrelation": _decorrelate,
    "PCA": _principal_components,
    "Gauss": read_cumulative,
}

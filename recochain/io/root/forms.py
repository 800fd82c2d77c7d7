"""What the awkward forms that uproot gives mean for a leaf."""

from collections.abc import Iterator
from typing import Any

import awkward as ak
import numpy as np

from recochain.collection import offsets_from
from recochain.io.leaves import LeafType, Values


def type_of(form: Any) -> LeafType | None:
    """The type of numbers, or of lists of numbers; None for anything else."""
    jagged = isinstance(form, ak.forms.ListOffsetForm | ak.forms.ListForm)
    if form.parameter("__array__"):
        return None
    content, shape = form.content if jagged else form, []
    while isinstance(content, ak.forms.RegularForm):
        shape.append(content.size)
        content = content.content
    if not isinstance(content, ak.forms.NumpyForm):
        return None
    return LeafType(np.dtype((content.primitive, (*shape, *content.inner_shape))), jagged)


def members(form: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each innermost member of a possibly nested record, with its form."""
    if not form.fields:
        yield path, form
    for name in form.fields:
        if isinstance(form, ak.forms.RecordForm):
            yield from members(form.content(name), (*path, name))
        else:
            for inner, content in members(form.content, path):
                if inner[len(path)] == name:
                    yield inner, form.copy(content=content)


def flattened(array: Any, kind: LeafType | None) -> Values:
    if kind and kind.jagged:
        return ak.to_numpy(ak.flatten(array)), offsets_from(ak.to_numpy(ak.num(array)))
    return ak.to_numpy(array), None

"""An observable in a tree or a chain: a leaf, `Collection.field`, or a collection's row count."""

import numpy as np

from recochain.chunk import Chunk
from recochain.errors import InputError
from recochain.schema import Need, Schemas


def needs(observable: str) -> dict[str, Need]:
    collection, _, field = observable.partition(".")
    # A bare leaf is a collection with one field of its own name. To count rows, none is read.
    return {collection: Need((field,)) if field else Need(optional=(collection,))}


def require_one_value(observable: str, inputs: Schemas) -> None:
    collection, _, field = observable.partition(".")
    schema = inputs[collection]
    if field and not schema.per_event:
        raise InputError(
            f"{observable} has a list for each event; name {collection} to count its rows, or a "
            "leaf with one value"
        )
    if schema.per_event and (field or collection) not in schema.fields:
        raise InputError(f"{collection} has one row for each event; name it as {collection}.FIELD")
    if schema.per_event and schema.fields[field or collection].shape:
        raise InputError(f"{observable} has an array for each event; name a leaf with one value")


def values_of(observable: str, chunk: Chunk) -> np.ndarray:
    collection, _, field = observable.partition(".")
    rows = chunk[collection]
    return (rows[field or collection] if rows.per_event else rows.counts).astype(float)

"""Reads files the way that an earlier run, such as a training, read its own."""

import copy
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from recochain.errors import InputError
from recochain.io.root_source import RootSource
from recochain.source import Source


def read_as_before(
    source: Source, provenance: Mapping[str, Any], collection: str, fields: Sequence[str]
) -> Source:
    """With that run's mapping and reader options, as far as they fit and none are given anew."""
    if not isinstance(source, RootSource):
        return source
    found, wanted = copy.copy(source), {collection, *(f"{collection}.{name}" for name in fields)}
    earlier = {key: leaf for key, leaf in provenance["mapping"].items() if key in wanted}
    with suppress(InputError), closing(found):
        found.mapping = earlier | source.mapping
        readers = found.readers_of(collection)
        stored = provenance["readers"]
        found.readers += tuple(
            reader.replace(**stored[type(reader).__name__])
            for reader in readers
            if type(reader).__name__ in stored and reader not in source.readers
        )
        return found
    return source

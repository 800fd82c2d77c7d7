"""Holds any number of events on disk, as one chunk of memory-mapped columns."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from typing import IO

import numpy as np

from recochain.chunk import Chunk
from recochain.collection import Collection, offsets_from
from recochain.schema import Schemas


def spilled(chunks: Iterable[Chunk], schemas: Schemas) -> Chunk:
    """The files, in TMPDIR, have no names, so even a killed job leaves none behind."""
    with ExitStack() as stack:
        files = {
            name: {field: stack.enter_context(tempfile.TemporaryFile()) for field in schema.fields}
            for name, schema in schemas.items()
        }
        counts = {name: [np.empty(0, np.int64)] for name in schemas}
        for chunk in chunks:
            for name, schema in schemas.items():
                counts[name].append(chunk[name].counts)
                for field, dtype in schema.fields.items():
                    files[name][field].write(chunk[name].column(field, dtype.base).data)
        return Chunk(
            {
                name: Collection(
                    {field: _mapped(files[name][field], t) for field, t in schema.fields.items()},
                    None if schema.per_event else offsets_from(np.concatenate(counts[name])),
                )
                for name, schema in schemas.items()
            }
        )


def _mapped(file: IO[bytes], dtype: np.dtype) -> np.ndarray:
    file.flush()
    if not file.tell():  # an empty file cannot be mapped
        return np.empty(0, dtype)
    return np.memmap(file, dtype.base, "r").reshape(-1, *dtype.shape)

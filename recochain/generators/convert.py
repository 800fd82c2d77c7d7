"""Generator files to recochain's own format."""

import os
from collections.abc import Mapping
from typing import Any

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.summary import Summary
from recochain.generators.source import GeneratorOptions, GeneratorSource
from recochain.schema import EVENT
from recochain.task import Task


class CountCollisions(Task):
    """Counts the events without a collision. They are kept, since dropping them would shift
    every percentile."""

    def exec(self, chunk: Chunk) -> None:
        chunk.count("events without a collision", (chunk[EVENT]["collisions"] == 0).sum())


def convert(
    files: Any,
    output: str | os.PathLike[str],
    *,
    tree: str | None = None,
    mapping: Mapping[str, str] | None = None,
    **options: Any,
) -> Summary:
    """Write `Event` and `Particle` in the files' own frame.

    The options are those of `GeneratorSource` and of `Chain.run`.
    """
    own = {name: options.pop(name) for name in GeneratorOptions.model_fields if name in options}
    source = GeneratorSource(files, tree=tree, mapping=mapping, **own)
    return Chain([CountCollisions()], keep=["Particle"]).run(source, output, **options)

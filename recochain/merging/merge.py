"""`merge`: finished outputs into one file."""

import glob
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.provenance import describe_outcome
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError, InputError
from recochain.io.inputs import Input
from recochain.io.output import Output
from recochain.io.reader import Block, Translation
from recochain.io.sinks import FileSink, sink_for
from recochain.io.tree_file import TreeFile, reading
from recochain.merging.checks import in_order
from recochain.merging.results import joined_record, joined_summary
from recochain.progress import progress_bar
from recochain.schema import EVENT


def merge(
    outputs: Any,
    output: str | os.PathLike[str],
    *,
    chain: Chain | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Summary:
    """Join files and datasets, given as paths or globs, with their results and provenance.

    Shards may come in any order, but all must be there, once. `chain` is needed only if an
    accumulator has its own `merge`.
    """
    started = time.perf_counter()
    given = in_order([Output.open(path) for path in _paths(outputs)])
    files = [file for each in given for file in each.event_files]
    sink = sink_for(output, overwrite, False, list(map(str, files)))
    if not isinstance(sink, FileSink):
        raise ConfigurationError(f"merge writes one file, and {output} is a folder; name a file")
    summary, copied = joined_summary(given, chain), 0
    with closing(TreeFile(Input(str(files[0])))) as first:
        schemas = {name: found.schema for name, found in _collections(first).items()}
    with (
        sink.open(schemas, joined_record(given)) as writer,
        progress_bar("events", summary.events_kept, progress) as advance,
    ):
        for chunk in _chunks(files):
            writer.write(chunk)
            copied += len(chunk)
            advance(len(chunk))
        if copied != summary.events_kept:
            raise InputError(
                f"the outputs hold {copied:,} events, but their records say "
                f"{summary.events_kept:,}; write them again"
            )
        writer.conclude(describe_outcome(summary), summary.results)
    summary.output, summary.write_seconds = str(sink.path), writer.seconds
    summary.seconds = time.perf_counter() - started
    summary.read_seconds = summary.seconds - writer.seconds
    return summary


def _paths(outputs: Any) -> list[Path]:
    paths: list[Path] = []
    for given in [outputs] if isinstance(outputs, str | os.PathLike) else outputs:
        path = Path(given).expanduser()
        matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
        paths += [Path(match) for match in matches] or [path]
    if not paths:
        raise InputError("there is nothing to merge; name at least one output")
    return paths


def _collections(file: TreeFile) -> dict[str, Translation]:
    """As they are stored, with no reader's translation."""
    assert file.record is not None
    return {name: Translation.of(file.layout.groups[name]) for name in file.record["collections"]}


def _chunks(files: Sequence[Path]) -> Iterator[Chunk]:
    for path in files:
        with closing(TreeFile(Input(str(path)))) as file, reading(path):
            collections = _collections(file)
            # All branches were written together, so their baskets start at the same entries.
            for start, stop in pairwise(collections[EVENT].columns["uid"].leaves[0].edges):
                block = Block(start, stop)
                yield Chunk(
                    {n: found.read(block, found.schema) for n, found in collections.items()}
                )

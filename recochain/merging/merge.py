"""`merge`: finished outputs into one file."""

import glob
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.engine.provenance import describe_outcome
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError, InputError
from recochain.io.inputs import Input
from recochain.io.output.checksum import stored_schemas
from recochain.io.output.finished import Output
from recochain.io.output.sinks import FileSink, sink_for
from recochain.io.root.tree_file import TreeFile
from recochain.merging.checks import in_order
from recochain.merging.results import joined_record, joined_summary
from recochain.progress import progress_bar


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
    for each in given:
        if sink.path.resolve().parent == each.path.resolve():
            raise ConfigurationError(
                f"{output} is inside the dataset {each.path}; put it elsewhere"
            )
    summary = joined_summary(given, chain)
    with closing(TreeFile(Input(str(files[0])))) as first:
        schemas = stored_schemas(first)
    with (
        sink.open(schemas, joined_record(given)) as writer,
        progress_bar("events", summary.events_kept, progress) as advance,
    ):
        for chunk in _read_ahead(chunk for each in given for chunk in each.events()):
            writer.write(chunk)
            advance(len(chunk))
        writer.conclude(describe_outcome(summary), summary.results)
    summary.output, summary.write_seconds = str(sink.path), writer.seconds
    summary.seconds = time.perf_counter() - started
    summary.read_seconds = summary.seconds - writer.seconds
    return summary


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Unpacks the next chunk while the last is compressed."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield chunk


def _paths(outputs: Any) -> list[Path]:
    paths: list[Path] = []
    for given in [outputs] if isinstance(outputs, str | os.PathLike) else outputs:
        path = Path(given).expanduser()
        matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
        paths += [Path(match) for match in matches] or [path]
    if not paths:
        raise InputError("there is nothing to merge; name at least one output")
    return paths

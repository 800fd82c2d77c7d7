"""Where a run's output goes: one file, or a dataset."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recochain.errors import ConfigurationError
from recochain.io.atomic import check_output
from recochain.io.output.dataset import DatasetSink
from recochain.io.output.writer import TreeWriter, tree_file
from recochain.schema import Schemas


@dataclass(frozen=True)
class FileSink:
    path: Path
    overwrite: bool

    def open(self, schemas: Schemas, record: dict[str, Any]) -> AbstractContextManager[TreeWriter]:
        return tree_file(self.path, schemas, record, self.overwrite)


def sink_for(
    output: str | os.PathLike[str], overwrite: bool, resume: bool, inputs: Sequence[str]
) -> FileSink | DatasetSink:
    if "://" in os.fspath(output):
        raise ConfigurationError(f"the output {output} is a URL; write locally, then copy it")
    path = Path(output).expanduser()
    if os.fspath(output).endswith(("/", os.sep)) or path.is_dir():
        return DatasetSink(path, overwrite, resume, inputs)
    if resume:
        raise ConfigurationError("only a dataset can be resumed; give a folder, as in -o DIR/")
    check_output(path, overwrite, inputs)
    return FileSink(path, overwrite)

"""Opens an input as the kind of file that its name says."""

import re

from recochain.io.event_file import EventFile
from recochain.io.inputs import Input
from recochain.io.root.tree_file import TreeFile


def open_file(given: Input) -> EventFile:
    name = str(given.name).partition("::")[0].lower()
    # The imports wait, so that reading ROOT files does not load pyarrow.
    if re.search(r"\.(csv|tsv|txt)(\.gz)?(\?.*)?$", name):
        from recochain.io.tables.csv_file import CsvFile

        return CsvFile(given)
    if re.search(r"\.(parquet|parq|pq)(\?.*)?$", name):
        from recochain.io.tables.parquet_file import ParquetFile

        return ParquetFile(given)
    return TreeFile(given)

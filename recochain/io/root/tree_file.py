"""Opens a ROOT file, finds its tree, and says plainly what is wrong when that fails."""

from pathlib import Path
from typing import Any

import uproot

from recochain.errors import CorruptInput, InputError, choices, listing
from recochain.io.event_file import EventFile, reading
from recochain.io.inputs import Input
from recochain.io.root.streamers import adopt_streamers, remember_streamers
from recochain.io.root.tree_layout import layout_of
from recochain.io.stored import RECORD_KEY, load_record

# ROOT files are zlib by default, and libdeflate inflates them about twice as fast. Uproot's
# documented switch, ZLIB.library, reaches only its compressor.
uproot.compression._decompress_ZLIB.library = "deflate"

_TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


def open_root(file: Any) -> Any:
    """From a path, a URL or an open binary file."""
    # The dict keeps uproot from taking a colon in the path for a tree's name.
    target = {file: None} if isinstance(file, str | Path) else file
    return uproot.open(target, array_cache=None)


class TreeFile(EventFile):
    def __init__(self, given: Input) -> None:
        self.name = given.name
        with reading(self.name):
            self._directory = open_root(given.file)
            try:
                self._load(given.tree)
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if not self._directory.closed:
            remember_streamers(self._directory.file)
        if isinstance(self._directory.file.file_path, str):
            self._directory.close()

    def raw_object(self, name: str) -> bytes | None:
        """The bytes of an object that uproot cannot read."""
        if name not in self._directory:
            return None
        with reading(self.name):
            return bytes(self._directory.key(name).get_uncompressed_chunk_cursor()[0].raw_data)

    def _load(self, tree: str | None) -> None:
        file = self._directory.file
        if (file.source.num_bytes or file.fEND) < file.fEND:  # an open stream has no size
            raise CorruptInput(
                f"{self.name} is truncated: it has {file.source.num_bytes:,} of its "
                f"{file.fEND:,} bytes; copy or write it again"
            )
        adopt_streamers(file)
        self.tree_name = self._choose_tree(tree)
        self.tree = self._directory[self.tree_name]
        self.n_events = int(self.tree.num_entries)
        self.uuid = str(file.uuid)
        self.identity = f"{self.uuid}/{self.tree_name.partition(';')[0].strip('/')}"
        self.record = self._read_record()
        self.layout = layout_of(self.tree, self.record["collections"] if self.record else {})

    def _choose_tree(self, wanted: str | None) -> str:
        # Going by class names avoids loading FairRoot's TFolder, which uproot cannot read.
        classes = self._directory.classnames(cycle=False)
        trees = [name for name, kind in classes.items() if kind in _TREE_CLASSES]
        if wanted is not None and trees and wanted.partition(";")[0] not in trees:
            raise InputError(f"{self.name} has no tree '{wanted}'; {choices(wanted, trees)}")
        if not trees:
            raise CorruptInput(
                f"{self.name} holds no TTree or RNTuple (it has: {listing(classes)}); "
                "check that the job which wrote it finished"
            )
        if len(trees) > 1 and wanted is None:
            raise InputError(
                f"{self.name} has several trees ({listing(trees)}); pick with --tree or FILE:TREE"
            )
        return wanted or trees[0]

    def _read_record(self) -> dict[str, Any] | None:
        keys = self._directory.keys(recursive=False, filter_name=RECORD_KEY)
        # A file that hadd made has a record for each of its inputs.
        records = [load_record(str(self._directory[key]), self.name) for key in keys]
        if any(record["collections"] != records[0]["collections"] for record in records):
            raise InputError(
                f"{self.name} joins outputs that differ in fields, geometry or calibration; "
                "run on the separate files"
            )
        if len(records) > 1:
            inputs = [source for record in records for source in record["inputs"]]
            return records[0] | {
                "inputs": inputs,
                "cut_flow": None,
                "counters": None,
                "corrupt": [loss for record in records for loss in record.get("corrupt", ())],
                "joined": records,
            }
        return records[0] if records else None

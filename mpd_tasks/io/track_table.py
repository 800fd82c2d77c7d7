"""`Track` from a flat or jagged tree or table, under the library's field names or its own."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from mpd_tasks.track_fields import DTYPES, NO_TRUTH
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Column, Spelling
from recochain.values import whole_numbers


class TrackTable(Spelling):
    collection = "Track"
    takes_own_names = True
    required = ("p", "dedx")
    # A table may hold NaN for a missing count.
    dtypes: ClassVar[Mapping[str, Any]] = DTYPES | dict.fromkeys(("n_hits", "charge"), "float32")

    def column(self, name: str, leaf: Leaf) -> Column:
        if name != "pdg" or not leaf.type or leaf.type.dtype.kind != "f":
            return super().column(name, leaf)

        def codes(block: Block) -> np.ndarray:
            known = np.where(np.isfinite(block.values(leaf)), block.values(leaf), NO_TRUTH)
            return whole_numbers(leaf.name, known, self.dtypes[name])

        return Column(self.dtypes[name], (leaf,), codes)

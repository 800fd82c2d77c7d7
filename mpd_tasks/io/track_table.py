"""`Track` from a flat or jagged tree or table, under the library's field names or its own."""

from collections.abc import Mapping
from typing import Any, ClassVar

from mpd_tasks.track_fields import DTYPES
from recochain.io.reader import Spelling


class TrackTable(Spelling):
    collection = "Track"
    takes_own_names = True
    required = ("p", "dedx")
    # A table may hold NaN for a missing hit count.
    dtypes: ClassVar[Mapping[str, Any]] = DTYPES | {"n_hits": "float32"}

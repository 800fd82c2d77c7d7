"""How CeeRoot and flat trees spell the eTOF collections."""

from collections.abc import Mapping
from typing import Any, ClassVar

from recochain.io.reader import Spelling


class ETofPoints(Spelling):
    collection = "ETofPoint"
    branches = ("CeeeTOFPoint",)
    required = ("x", "y", "z", "time")
    other_names: ClassVar[Mapping[str, tuple[str, ...]]] = {"track": ("fTrackID",)}
    dtypes: ClassVar[Mapping[str, Any]] = {
        "x": "float32",
        "y": "float32",
        "z": "float32",
        "time": "float32",
        "track": "int32",
    }


class ETofDigis(Spelling):
    collection = "ETofDigi"
    branches = ("CeeeTOFDigi",)
    required = ("channel", "time")
    # A real clock can be far from zero, where float32 would lose the picoseconds.
    dtypes: ClassVar[Mapping[str, Any]] = {"channel": "int32", "time": "float64", "point": "int32"}


class ETofHits(Spelling):
    """CeeEtofHit is not read unasked: its strip numbers and time origin are not public."""

    collection = "ETofHit"
    required = ("strip", "time", "x", "y")
    dtypes: ClassVar[Mapping[str, Any]] = {
        "strip": "int32",
        "time": "float32",
        "x": "float32",
        "y": "float32",
    }

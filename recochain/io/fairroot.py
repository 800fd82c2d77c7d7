"""FairRoot's event headers and Monte Carlo stack."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from recochain.io.layout import Group, Layout
from recochain.io.reader import Block, Column, Spelling, Translation
from recochain.schema import EVENT_FIELDS


def header_columns(layout: Layout) -> dict[str, Column]:
    """The `Event` fields that FairRoot's headers hold."""
    columns = {}
    if (header := layout.find("EventHeader")) and "fRunId" in header.readable:
        columns["run"] = Column.of(header.readable["fRunId"], EVENT_FIELDS["run"])
    if not (header := layout.find("MCEventHeader")):
        return columns
    leaves = header.readable
    for name, member in (("run", "fRunId"), ("number", "fEventId"), ("b", "fB")):
        if member in leaves:
            columns.setdefault(name, Column.of(leaves[member], EVENT_FIELDS[name]))
    if "fB" in leaves and "fIsSet" in leaves:

        def b_where_set(block: Block) -> np.ndarray:
            return np.where(block.values(leaves["fIsSet"]), block.values(leaves["fB"]), np.nan)

        columns["b"] = Column(EVENT_FIELDS["b"], (leaves["fB"], leaves["fIsSet"]), b_where_set)
    return columns


class FairTracks(Spelling):
    """`Particle` from a Monte Carlo stack."""

    collection = "Particle"
    branches = ("MCTrack",)
    required = ("pdg", "px", "py", "pz")
    dtypes: ClassVar[Mapping[str, Any]] = {
        "pdg": "int32",
        "px": "float32",
        "py": "float32",
        "pz": "float32",
        "primary": "bool",
        "mother": "int32",
    }
    other_names: ClassVar[Mapping[str, tuple[str, ...]]] = {
        "pdg": ("fPdgCode", "mPdgCode"),
        "mother": ("fMotherId", "mMotherTrackId"),
        **{
            f"p{axis.lower()}": (
                f"mStartVertexMomentum{axis}",
                f"fMomentumMass.fCoordinates.f{axis}",
            )
            for axis in "XYZ"
        },
    }

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        translation = super().translate(layout, group)
        if translation and "primary" not in translation.columns and "mother" in translation.columns:
            mother = translation.columns["mother"]
            # -2 marks a secondary whose mother was not stored.
            translation.columns["primary"] = Column(
                "bool", mother.leaves, lambda block: mother.read(block) == -1
            )
        return translation

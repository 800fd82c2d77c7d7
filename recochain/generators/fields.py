"""The fields of `Event` and `Particle` that all generators share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recochain.schema import EVENT_DEFAULTS, EVENT_FIELDS, Schema

HEADER = Schema(
    EVENT_FIELDS
    | {
        "beam_energy": "float32",
        "projectile": "int32",
        "target": "int32",
        "reaction_plane": "float32",
        "collisions": "int32",
    },
    per_event=True,
)
HEADER_DEFAULTS = dict.fromkeys(("b", "beam_energy", "reaction_plane"), np.nan) | EVENT_DEFAULTS
MOMENTUM = ("px", "py", "pz")
PLACE = ("x", "y", "z", "t")
PARTICLE = {
    "pdg": "int32",
    **dict.fromkeys((*MOMENTUM, "mass"), "float32"),
    "charge": "int16",
    "primary": "bool",
}
# Where the generator gives them. The place is in fm and fm/c.
OPTIONAL_PARTICLE = {**dict.fromkeys(("energy", *PLACE), "float32"), "collisions": "int16"}


def typed(values: Mapping[str, Any], schema: Schema, length: int) -> dict[str, np.ndarray]:
    """The schema's columns, from arrays or from single values."""
    return {n: np.broadcast_to(values[n], length).astype(t) for n, t in schema.fields.items()}

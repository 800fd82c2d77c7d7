"""The values that a generator's file gives for a whole event."""

import numpy as np

from recochain.errors import InputError
from recochain.generators.batch import Batch
from recochain.generators.fields import HEADER
from recochain.nuclei import ion_code


def beam_code(nucleons: float, protons: float) -> float:
    """0 for a beam that is no nucleus, which has A = 0 or -1."""
    return float(ion_code(nucleons, protons)) if nucleons > 0 else 0


def checked(batch: Batch, name: str) -> Batch:
    """Refuses a value that its field's type would turn into another."""
    for field, values in batch.header.items():
        if values.dtype.kind != "f":
            continue
        with np.errstate(all="ignore"):
            stored = values.astype(HEADER.fields[field])
        # NaN stands for an unknown value.
        wrong = values[np.isinf(stored) if stored.dtype.kind == "f" else stored != values]
        if len(wrong):
            raise InputError(
                f"{name}: an event's {field} is {wrong[0]:g}, which is no {stored.dtype}; "
                "correct the file"
            )
    return batch

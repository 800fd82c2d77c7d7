"""The values that a generator's file gives for a whole event."""

from recochain.errors import InputError
from recochain.generators.batch import Batch
from recochain.generators.fields import HEADER
from recochain.nuclei import ion_code
from recochain.values import converted


def beam_code(nucleons: float, protons: float) -> float:
    """0 for a beam that is no nucleus, which has A = 0 or -1."""
    return float(ion_code(nucleons, protons)) if nucleons > 0 else 0


def checked(batch: Batch, name: str) -> Batch:
    """Refuses a value that its field's type would turn into another."""
    for field, dtype in HEADER.fields.items():
        if field in batch.header and len(lost := converted(batch.header[field], dtype)[1]):
            raise InputError(
                f"{name}: an event's {field} is {lost[0]:g}, which is no {dtype}; correct the file"
            )
    return batch

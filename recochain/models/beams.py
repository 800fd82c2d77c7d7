"""The colliding nuclei and their energy, where both a model's events and a file's state them."""

from collections.abc import Mapping

from recochain.collection import Collection
from recochain.errors import refusal

# Each field, and the relative difference that still counts as the same.
_TOLERANCES = {"projectile": 0.0, "target": 0.0, "beam_energy": 0.02}


def describe_beams(header: Collection) -> dict[str, list[float]]:
    """The smallest and the largest of each value that is known."""
    stated = {name: header[name][header[name] > 0] for name in _TOLERANCES if name in header}
    return {name: [v.min().item(), v.max().item()] for name, v in stated.items() if len(v)}


def check_beams(header: Collection, trained: Mapping[str, list[float]]) -> None:
    for name, found in describe_beams(header).items():
        (low, high), margin = trained.get(name, found), _TOLERANCES[name]
        for value in found:
            if not low * (1 - margin) <= value <= high * (1 + margin):
                nearest = min(max(value, low), high)
                raise refusal(
                    f"Event.{name} is {round(value, 4)}, but {round(nearest, 4)} in training",
                    "train a model for this system and energy",
                )

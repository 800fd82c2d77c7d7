"""The eTOF wall, and what the tasks that need it share."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from recochain.descriptions import bundled, load_description
from recochain.errors import InputError, refusal
from recochain.parameters import parameter
from recochain.schema import Schema
from recochain.strips.wall import Wall
from recochain.task import Task


def load_wall(path: str | os.PathLike[str] | None = None) -> Wall:
    """A geometry file, by default the bundled eTOF wall."""
    return load_description(Wall, path or bundled("cee_etof.toml"))


def is_strip(strip: np.ndarray, n_strips: int) -> np.ndarray:
    """A table in memory may hold strips as floats."""
    exists = (strip >= 0) & (strip < n_strips)
    return exists & (strip == np.floor(strip)) if strip.dtype.kind == "f" else exists


def carried_tags(schema: Schema) -> dict[str, Any]:
    """The tags of an input that stay true of what is made from it."""
    return {key: value for key, value in schema.tags.items() if key == "one_row_each"}


class WallTask(Task):
    geometry: Path | None = parameter(
        None, "TOML file of the wall; by default that of the task before, or the bundled eTOF"
    )
    check_inputs: bool = parameter(True, "refuse inputs of another geometry or calibration")

    @staticmethod
    def require_strips(strip: np.ndarray, wall: Wall) -> None:
        if (wrong := ~is_strip(strip, wall.n_strips)).any():
            raise InputError(
                f"a strip is not in 0 to {wall.n_strips - 1}, but is {strip[wrong][0]}; "
                "check --geometry"
            )

    def wall_of(self, name: str, schema: Schema) -> Wall:
        """The configured wall, once it is shown to be the one that made the input."""
        inherited = None if self.geometry else schema.attachments.get("wall")
        wall = inherited or load_wall(self.geometry)
        made_with = schema.tags.get("geometry", wall.hash)
        if self.check_inputs and made_with != wall.hash:
            raise refusal(
                f"{name} was made with the geometry {made_with}, but {self.label} has {wall.hash}",
                "give the same file with --geometry",
            )
        return wall

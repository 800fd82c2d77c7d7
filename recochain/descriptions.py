"""Reads a detector description from TOML."""

import os
import tomllib
from importlib.resources import files
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from recochain.errors import InputError
from recochain.io.stored import require_format
from recochain.io.text import read_text
from recochain.parameters import explain

FORMAT = 1


class Description(BaseModel):
    """A table of such a file. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


D = TypeVar("D", bound=Description)


def bundled(name: str) -> str:
    """The path of a description that comes with recochain."""
    return str(files("recochain_geometry") / name)


def load_description(kind: type[D], path: str | os.PathLike[str]) -> D:
    try:
        table = tomllib.loads(read_text(path, "geometry file"))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"the geometry file {path} is not TOML: {error}") from None
    version = table.pop("format", None)
    if not isinstance(version, int):
        raise InputError(f"the geometry file {path} must start with `format = {FORMAT}`")
    require_format(version, FORMAT, str(path))
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        raise InputError(f"the geometry file {path}: {explain(error)}") from None

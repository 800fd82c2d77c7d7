"""Reads a detector description from TOML."""

import os
import re
import tomllib
from importlib.resources import files
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from recochain import limits
from recochain.errors import InputError
from recochain.io.stored import require_format
from recochain.io.text import read_text
from recochain.parameters import explain

FORMAT = 1
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""


class Description(BaseModel):
    """A table of such a file. A misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


D = TypeVar("D", bound=Description)


def bundled(name: str) -> str:
    """The path of a description that comes with recochain."""
    return str(files("recochain_geometry") / name)


def load_description(kind: type[D], path: str | os.PathLike[str]) -> D:
    table = _table(path)
    version = table.pop("format", None)
    if not isinstance(version, int):
        raise InputError(f"the geometry file {path} must start with `format = {FORMAT}`")
    require_format(version, FORMAT, str(path))
    try:
        return kind.model_validate(table)
    except ValidationError as error:
        raise InputError(f"the geometry file {path}: {explain(error)}") from None


def _table(path: str | os.PathLike[str]) -> dict[str, Any]:
    text = read_text(path, "geometry file", limits.GEOMETRY_FILE_BYTES)
    # Tomllib's memory grows with the square of a dotted key's length.
    if not re.search(rf"(?m)(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}){{{limits.NESTING}}}", text):
        try:
            return tomllib.loads(text)
        except ValueError as error:  # an integer of too many digits is no TOMLDecodeError
            raise InputError(
                f"the geometry file {path} is not TOML ({error}); correct it"
            ) from None
        except RecursionError:
            pass
    raise InputError(
        f"the geometry file {path} is nested over {limits.NESTING} deep; check the path"
    )

"""Turns what users give as input (paths, globs, lists, datasets, URLs) into single files."""

import os
import re
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import fsspec

from recochain.errors import InputError, one_line
from recochain.io.stored import MANIFEST, load_manifest
from recochain.io.text import read_text

_LIST_SUFFIXES = (".list", ".lst")


@dataclass(frozen=True)
class Input:
    """A path, a URL or an open binary file, and the tree in it if the user named one."""

    file: Any
    tree: str | None = None
    listed_in: str | None = None

    @property
    def name(self) -> str:
        return self.file if isinstance(self.file, str) else getattr(self.file, "name", "the file")


def expand(given: Any, tree: str | None = None) -> list[Input]:
    if isinstance(given, str | os.PathLike):
        return _expand_path(os.fspath(given), tree)
    if hasattr(given, "object_path"):  # a file or a tree that uproot has opened
        inside = given.object_path.strip("/") or tree
        return [Input(given.file.file_path, inside)]
    if hasattr(given, "seek"):
        return [Input(given, tree)]
    if isinstance(given, dict):
        return [found for path, name in given.items() for found in expand(path, name or tree)]
    if hasattr(given, "columns") or hasattr(given, "layout"):
        raise InputError(f"a {type(given).__name__} is not a file; save it, as Parquet for example")
    if not hasattr(given, "__iter__"):
        raise InputError(f"{given!r} is not a file; give paths, globs or a Source")
    return [found for item in given for found in expand(item, tree)]


def paths_of(inputs: list[Input]) -> list[str]:
    return [path for given in inputs for path in (given.name, given.listed_in) if path]


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} has no {MANIFEST}, so it is not a finished dataset; run its job to the "
            f"end, or name files with a glob such as '{folder / '*.root'}'"
        )
    manifest = load_manifest(folder / MANIFEST)
    parts = manifest.get("parts")
    if not (isinstance(parts, list) and parts and all(map(_names_a_file, parts))):
        raise InputError(f"{folder / MANIFEST} lists no parts; write the dataset again")
    return manifest


def _names_a_file(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("file"), str)


def _expand_path(text: str, tree: str | None) -> list[Input]:
    is_url = "://" in text
    text = text if is_url else os.path.expanduser(text)  # noqa: PTH111
    path = Path(text)
    if path.is_dir():
        return [Input(str(path / part["file"]), tree) for part in read_manifest(path)["parts"]]
    if path.is_file():
        return _listed(path, tree) if path.suffix.lower() in _LIST_SUFFIXES else [Input(text, tree)]
    if named_tree := re.fullmatch(r"(.+\.root):([^:]+)", text):
        return _expand_path(*named_tree.groups())
    is_web = text.startswith("http")  # where ? starts a query
    if re.search(r"[*]" if is_web else r"[*?[]", text):
        system, pattern = fsspec.core.url_to_fs(text)
        # As in a shell, hidden files do not match: unfinished outputs are hidden.
        matches = [m for m in sorted(system.glob(pattern)) if not Path(m).name.startswith(".")]
        if not matches:
            raise InputError(f"no file matches '{text}'; check the pattern")
        if is_url:
            return [Input(system.unstrip_protocol(match), tree) for match in matches]
        return expand(matches, tree)
    if is_url:
        return [Input(text, tree)]
    raise InputError(f"{text} does not exist; check the path")


# A glob in a list may match that list.
_in_a_list = ContextVar("in_a_list", default=False)


def _listed(path: Path, tree: str | None) -> list[Input]:
    if _in_a_list.get():
        raise InputError(f"this names the list {path}; name only files of events")
    found = []
    for number, line in enumerate(read_text(path, "list of files").splitlines(), 1):
        entry = line.strip().strip("\"'")
        if not entry or entry.startswith("#"):
            continue
        where = f"{path}, read as a list of files, line {number}"
        if entry.lower().endswith(_LIST_SUFFIXES) or not entry.isprintable() or len(entry) > 255:
            raise InputError(f"{where}: this is not the path of a file; give one per line")
        outside = _in_a_list.set(True)
        try:
            found += _expand_path(entry, tree)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        except (OSError, ValueError, ImportError, re.error) as error:
            raise InputError(f"{where}: {one_line(error)}; check the path") from None
        finally:
            _in_a_list.reset(outside)
    if not found:
        raise InputError(f"the list {path} names no file; fill it or leave it out")
    return [replace(given, listed_in=str(path)) for given in found]

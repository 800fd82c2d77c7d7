"""The names and the version of recochain's output format, and the record inside it."""

import json
import re
from pathlib import Path
from typing import Any

from recochain import limits
from recochain.errors import InputError
from recochain.io.text import read_bytes

FORMAT = 1
TREE = "events"
RECORD_KEY = "recochain"
MANIFEST = "manifest.json"


def branch_name(name: str) -> str:
    """In a ROOT expression, any other character would be an operator."""
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def dump_record(record: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **record}, indent=1)


def load_record(text: str | bytes, name: str, newest: int = FORMAT) -> dict[str, Any]:
    try:
        record = json.loads(text)
        version = int(record["format"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise InputError(f"the recochain record in {name} is damaged; write it again") from error
    require_format(version, newest, name)
    return record


def load_manifest(path: Path) -> dict[str, Any]:
    remedy = "write the dataset again, in shards"
    return load_record(read_bytes(path, "manifest", limits.MANIFEST_BYTES, remedy), str(path))


def require_format(found: int, newest: int, name: str) -> None:
    if found > newest:
        raise InputError(
            f"{name} has format {found}, and this recochain reads up to {newest}; upgrade recochain"
        )

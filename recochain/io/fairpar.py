"""FairRoot's ASCII parameter files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from recochain.errors import InputError
from recochain.io.text import read_text

Container = dict[str, list[float] | str]


def _integer(word: str) -> int:
    if abs(value := int(word)) >= 2**63:
        raise ValueError(f"{word[:40]} is too large")
    return value


_NUMERIC: dict[str, Callable[[str], float]] = {
    "int_t": _integer,
    "uint_t": _integer,
    "float_t": float,
    "double_t": float,
}
_TEXT = ("char_t", "text_t")
_VALUES_PER_LINE = 10


def read_parameters(path: str | os.PathLike[str]) -> dict[str, Container]:
    """Each container's parameters by name. Numbers come as lists, even single ones."""
    containers: dict[str, Container] = {}
    current: Container | None = None
    for number, line in _statements(read_text(path, "parameter file")):
        where = f"{path}, line {number}"
        if line.startswith("#"):
            current = None
        elif heading := re.fullmatch(r"\[(.+)\]", line):
            if (title := heading[1].strip()) in containers:
                raise InputError(f"{where}: [{title}] appears twice; keep one")
            current = containers[title] = {}
        elif current is not None:
            name, value = _parameter(line, where)
            if name in current:
                raise InputError(f"{where}: {name} appears twice; keep one")
            current[name] = value
        elif re.match(r"\w+\s*:\s*\w+_t\b", line, re.IGNORECASE):
            raise InputError(
                f"{where}: this parameter is outside any container, since a line with # ends "
                "one; write comments with //"
            )
    if not containers:
        raise InputError(f"{path} has no [Container] line; give a FairRoot ASCII parameter file")
    return containers


def format_container(title: str, values: Mapping[str, str | Sequence[float]]) -> str:
    """The text of one container. Empty lists are left out, as FairRoot does not write them."""
    lines = [f"[{title}]"]
    for name, value in values.items():
        if isinstance(value, str):
            lines.append(f"{name}:  Text_t \\\n  {value}")
        elif value:
            kind = "Int_t" if all(isinstance(number, int) for number in value) else "Double_t"
            rows = [
                " ".join(map(str, value[start : start + _VALUES_PER_LINE]))
                for start in range(0, len(value), _VALUES_PER_LINE)
            ]
            separator = " \\\n  " if len(value) > 1 else "  "
            lines.append(separator.join([f"{name}:  {kind}", *rows]))
    return "\n".join([*lines, "#" * 78, ""])


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Lines without comments, joined where they end in a backslash."""
    pieces: list[str] = []
    first = 0
    for number, raw in enumerate(text.splitlines(), 1):
        if line := raw.partition("//")[0].strip():
            first = first if pieces else number
            pieces.append(line.removesuffix("\\"))
            if not line.endswith("\\"):
                yield first, " ".join(pieces)
                pieces = []
    if pieces:
        yield first, " ".join(pieces)


def _parameter(line: str, where: str) -> tuple[str, list[float] | str]:
    name, colon, rest = (part.strip() for part in line.partition(":"))
    if colon and name.lower() in ("author", "description"):
        return name, " ".join(rest.split())
    kind, *words = rest.split() or [""]
    if kind.lower() in _TEXT:
        return name, " ".join(words)
    if kind.lower() not in _NUMERIC:
        raise InputError(
            f"{where}: expected 'Name: Double_t value', found {line[:40]!r}; "
            "a line that goes on must end in a backslash"
        )
    try:
        return name, [_NUMERIC[kind.lower()](word) for word in words]
    except ValueError as error:
        raise InputError(
            f"{where}: {name} is not a list of {kind} ({str(error)[:100]}); separate numbers "
            "with spaces and use a decimal point"
        ) from None

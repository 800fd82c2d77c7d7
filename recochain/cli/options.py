"""Options that several commands share, and their translation into Python arguments."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from recochain import plugins
from recochain.errors import ConfigurationError

if TYPE_CHECKING:
    from recochain.source import Source

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, globs, URLs, datasets or .list files.")
]
ModelOutput = Annotated[Path, Option("--output", "-o", help="The ONNX file to write.")]
Workers = Annotated[int, Option("--workers", "-j", help="Number of processes.")]
Events = Annotated[str | None, Option(metavar="A:B", help="Only events A to B-1.")]
Tree = Annotated[str | None, Option(help="The tree, when a file has several.")]
Friends = Annotated[list[str] | None, Option("--friend", help="A file with the same events.")]
Mappings = Annotated[
    list[str] | None,
    Option("--map", metavar="NAME=BRANCH", help="Collection=branch or Collection.field=leaf."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Task.parameter=value or Reader.option=value."),
]
Geometry = Annotated[str | None, Option(metavar="FILE", help="The detector's TOML file.")]
Calibration = Annotated[str | None, Option(metavar="FILE|none", help="Channel delays.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing output.")]
Frame = Annotated[str | None, Option(metavar="lab|cm", help="For a file that does not say.")]
BeamEnergy = Annotated[
    float | None, Option(metavar="GEV", help="Kinetic energy per nucleon on a target at rest.")
]
Unit = Annotated[str | None, Option(metavar="GeV|MeV", help="Of a table's momenta and masses.")]
PerNucleon = Annotated[
    bool | None, Option("--per-nucleon", help="A table's momenta are per nucleon.")
]
NoChecks = Annotated[
    bool, Option("--no-check-inputs", help="Accept input that looks wrong. It is recorded.")
]
Resume = Annotated[bool, Option("--resume", help="Complete an unfinished dataset.")]
Output = Annotated[str, Option("--output", "-o", help="OUT.root, or DIR/ for a dataset.")]
Minutes = Annotated[float | None, Option(help="Processor time after which fitting ends.")]
ResumeTraining = Annotated[bool, Option("--resume", help="Go on with an unfinished training.")]
Epochs = Annotated[int | None, Option(help="Passes over the data; by default set by its size.")]


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise ConfigurationError(f"{option} {item}: write it as NAME=VALUE")
        if found.setdefault(name, value) != value:
            raise ConfigurationError(f"{option} gives {name} two values; keep one")
    return found


def event_range(text: str | None) -> tuple[int | None, int | None] | None:
    if text is None:
        return None
    try:
        start, stop = (int(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise ConfigurationError(f"--events {text}: write it as A:B, A: or :B") from None
    return start, stop


def source_and_settings(
    inputs: list[str],
    tree: str | None,
    friends: list[str] | None,
    mappings: list[str] | None,
    settings: list[str] | None,
) -> tuple["Source", dict[str, Any]]:
    """The source, with the `--set` items that name a reader, and the items left for the tasks."""
    from recochain.io.root_source import RootSource

    left = values(settings)
    readers = []
    for name, point in plugins.registered("readers").items():
        prefix = name.rpartition(".")[2] + "."
        own = [key for key in left if key.startswith(prefix)]
        if own:
            readers.append(
                plugins.load(point)(**{k.removeprefix(prefix): left.pop(k) for k in own})
            )
    mapping = pairs(mappings, "--map")
    source = RootSource(inputs, tree=tree, friends=friends or (), mapping=mapping, readers=readers)
    return source, left


def values(settings: list[str] | None) -> dict[str, Any]:
    return {name: _value(text) for name, text in pairs(settings, "--set").items()}


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def detector(geometry: str | None, calibration: str | None, unchecked: bool) -> dict[str, Any]:
    """The settings that go to every task that has them."""
    check_inputs = False if unchecked else None
    return given(geometry=geometry, calibration=calibration, check_inputs=check_inputs)


def _value(text: str) -> Any:
    """Lists and null are parsed here. The rest stays text, for each parameter's own type."""
    if text == "null":
        return None
    if text[0] in "([{":
        try:
            return json.loads(f"[{text[1:-1]}]" if text[0] == "(" else text)
        except ValueError:
            raise ConfigurationError(f'--set {text}: write lists as [1, 2] or ["a"]') from None
    return text

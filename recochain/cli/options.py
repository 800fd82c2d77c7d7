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
Shard = Annotated[str | None, Option(metavar="I/N", help="Only share I of N, counted from 0.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, or its .json file.")
]
SkipCorrupt = Annotated[
    bool, Option("--skip-corrupt", help="Leave out input that cannot be read. It is recorded.")
]
PartEvents = Annotated[int | None, Option(metavar="EVENTS", help="Events in a part of a dataset.")]
Output = Annotated[str, Option("--output", "-o", help="OUT.root, or DIR/ for a dataset.")]
Minutes = Annotated[float | None, Option(help="Processor time after which fitting ends.")]
ResumeTraining = Annotated[bool, Option("--resume", help="Go on with an unfinished training.")]
Epochs = Annotated[int | None, Option(help="Passes over the data; by default set by its size.")]
Signal = Annotated[list[str] | None, Option(metavar="INPUT", help="Tracks that are all signal.")]
Background = Annotated[
    list[str] | None, Option(metavar="INPUT", help="Tracks that are all background.")
]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help="1 and 0, 1 and -1, or PDG codes; by default pdg.")
]
Weight = Annotated[
    str | None, Option(metavar="COLUMN|none", help="By default weight, if the input has it.")
]
Event = Annotated[
    str | None, Option(metavar="COLUMN|none", help="A table's events; by default event, if any.")
]


def pairs(items: list[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise ConfigurationError(f"{option} {item}: write it as NAME=VALUE")
        if found.setdefault(name, value) != value:
            raise ConfigurationError(f"{option} gives {name} two values; keep one")
    return found


def marks(items: list[str] | None) -> dict[str, list[str]]:
    """The values of `--missing` by column, with * for all columns."""
    found: dict[str, list[str]] = {}
    for item in items or ():
        name, _, value = (part.strip() for part in item.rpartition("="))
        found.setdefault(name or "*", []).extend([] if value == "none" else value.split(","))
    return found


def event_range(text: str | None) -> tuple[int | None, int | None] | None:
    if text is None:
        return None
    try:
        start, stop = (int(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise ConfigurationError(f"--events {text}: write it as A:B, A: or :B") from None
    return start, stop


def limits(text: str, option: str) -> tuple[str | None, str | None]:
    low, colon, high = (part.strip() for part in text.partition(":"))
    if not colon:
        raise ConfigurationError(f"{option} {text}: write it as LOW:HIGH, LOW: or :HIGH")
    return low or None, high or None


def truth_sources(
    labelled: list[str] | None,
    signal: list[str] | None,
    background: list[str] | None,
    tree: str | None,
    friends: list[str] | None,
    mappings: list[str] | None,
    settings: list[str] | None,
) -> tuple["Source", "Source | None", dict[str, Any]]:
    """`source_and_settings` for the labelled or the signal files, and for any background."""
    if (signal or background) and labelled:
        # A shell's glob after --signal or --background ends up here, and its class is lost.
        raise ConfigurationError(
            f"{labelled[0]} is neither signal nor background; repeat --signal or --background for "
            "each file, or put a glob in quotes"
        )
    if not (labelled or (signal and background)):
        raise ConfigurationError("name the input with its truth, or both --signal and --background")
    if background and friends:
        raise ConfigurationError("a friend cannot match both signal and background; leave it out")
    how = tree, friends, mappings, settings
    source, left = source_and_settings(labelled or signal or [], *how)
    return source, source_and_settings(background, *how)[0] if background else None, left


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

"""The options that every experiment's `simulate` command has."""

from collections.abc import Mapping
from typing import Annotated, Any

from typer import Argument, Option

from recochain.cli import options
from recochain.errors import ConfigurationError

MoreInputs = Annotated[list[str] | None, Argument(hidden=True, metavar="")]
Number = Annotated[int | None, Option("-n", help="Number of collisions.")]
Inputs = Annotated[
    list[str] | None, Option("--input", metavar="FILE...", help="Take events from generator files.")
]
Seed = Annotated[int | None, Option(help="By default one is drawn and recorded.")]
BRange = Annotated[
    str | None, Option(metavar="LOW:HIGH", help="Limits of b in fm, without --input.")
]


def generator_options(system: str | None, b_range: str | None, **others: Any) -> dict[str, Any]:
    projectile, plus, target = (system or "").partition("+")
    if system and not plus:
        raise ConfigurationError(f"--system {system}: write it like Au+Au")
    return options.given(
        projectile=projectile or None,
        target=target if system else None,
        **others,
        b_range=b_range and b_range.split(":"),
    )


def source_options(
    inputs: list[str] | None,
    more_inputs: list[str] | None,
    generator: Mapping[str, Any],
    mappings: list[str] | None,
    **of_files: Any,
) -> dict[str, Any]:
    """`inputs`, and the options of the files or of the generator, whichever makes the events."""
    if more_inputs and not inputs:
        raise ConfigurationError(f"{more_inputs[0]}: name generator files after --input")
    files = options.given(mapping=options.pairs(mappings, "--map") or None, **of_files)
    for name in generator if inputs else files:
        raise ConfigurationError(f"{name} does not apply {'to' if inputs else 'without'} --input")
    return {"inputs": inputs and [*inputs, *(more_inputs or ())], **generator, **files}

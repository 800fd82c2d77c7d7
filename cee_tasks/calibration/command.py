"""The subcommand `calibrate cee`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cee_tasks
from recochain.cli import options


def calibrate_cee(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The parameter file to write.")],
    beam_energy: options.BeamEnergy = None,
    workers: options.Workers = 1,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    mappings: options.Mappings = None,
    geometry: options.Geometry = None,
    no_check_inputs: Annotated[
        bool, Option("--no-check-inputs", help="Accept digis made with another geometry.")
    ] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the eTOF's channel delays and dead channels in unlabelled digis."""
    source, _ = options.source_and_settings(inputs, tree, friends, mappings, None)
    fit = cee_tasks.calibrate_cee(
        source,
        output,
        beam_energy=beam_energy,
        geometry=geometry,
        check_inputs=not no_check_inputs,
        workers=workers,
        events=options.event_range(events),
        overwrite=overwrite,
    )
    print(f"Wrote {output}. {fit}")

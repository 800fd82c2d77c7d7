"""CEE's subcommands."""

from typing import Annotated

from typer import Option

import cee_tasks
from recochain.cli import options


def train_centrality(
    inputs: options.Inputs,
    output: options.ModelOutput,
    kind: Annotated[str, Option(help="The network: set.")] = "set",
    prior: Annotated[str, Option(help="The b distribution to assume: bdb or flat.")] = "bdb",
    cross_section: Annotated[
        float | None, Option(metavar="BARN", help="Reaction cross-section, for percentiles.")
    ] = None,
    epochs: options.Epochs = None,
    seed: int = 0,
    workers: options.Workers = 1,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    settings: options.Settings = None,
    mappings: options.Mappings = None,
    geometry: options.Geometry = None,
    calibration: options.Calibration = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train an impact-parameter model on eTOF points, digis or hits with a true b."""
    source, task_settings = options.source_and_settings(inputs, tree, friends, mappings, settings)
    card = cee_tasks.train_centrality(
        source,
        output,
        settings=options.given(geometry=geometry, calibration=calibration) | task_settings,
        kind=kind,
        prior=prior,
        cross_section=cross_section,
        epochs=epochs,
        seed=seed,
        workers=workers,
        events=options.event_range(events),
        overwrite=overwrite,
    )
    test = card.metrics["test"]
    print(
        f"Wrote {output}. On {test['events']:,} test events, weighted to the {prior} prior: "
        f"MAE {test['mae']:.3f} +- {test['mae_error']:.3f} fm (a constant guess: "
        f"{test['mae_of_constant']:.3f}), and {test['coverage']:.0%} lie between b_low and b_high."
    )

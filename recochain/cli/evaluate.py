"""`recochain evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import recochain
from recochain.cli import options


def evaluate(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Files or bundled names.")],
    output: Annotated[Path, Option("--output", "-o", help="The folder for the report.")],
    on: Annotated[
        list[str] | None, Option(metavar="INPUT...", help="Events with their truth.")
    ] = None,
    held_out: Annotated[
        bool, Option("--held-out", help="Only the events that training kept for the test.")
    ] = False,
    prior: Annotated[
        str | None, Option(help="Centrality: bdb or flat weights; by default the first model's.")
    ] = None,
    b_range: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Centrality: only this true b, in fm.")
    ] = None,
    variations: Annotated[
        bool | None, Option(help="Test on worse detectors too; the default for electrons.")
    ] = None,
    signal: options.Signal = None,
    background: options.Background = None,
    label: options.Label = None,
    weight: options.Weight = None,
    event: options.Event = None,
    seed: Annotated[int, Option(help="Keys any digitization.")] = 0,
    workers: options.Workers = 1,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    settings: options.Settings = None,
    mappings: options.Mappings = None,
    geometry: options.Geometry = None,
    calibration: options.Calibration = None,
    no_check_inputs: options.NoChecks = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Test models side by side, and write report.html and metrics.json."""
    from recochain.models.model import names_a_model

    # An option takes one value, so further inputs arrive after the models.
    count = 1 + max((i for i, name in enumerate(models) if names_a_model(name)), default=0)
    models, inputs = models[:count], [*(on or ()), *models[count:]]
    low, high = options.limits(b_range or ":", "--b-range")
    source, others, task_settings = options.truth_sources(
        inputs, signal, background, tree, friends, mappings, settings
    )
    metrics = recochain.evaluate(
        models,
        source,
        output,
        settings=options.detector(geometry, calibration, no_check_inputs) | task_settings,
        held_out=held_out,
        seed=seed,
        workers=workers,
        events=options.event_range(events),
        overwrite=overwrite,
        **options.given(background=others, label=label, weight=weight, event=event),
        **options.given(
            prior=prior, b_range=b_range and (low or 0, high or 100), variations=variations
        ),
    )
    print(*metrics["summary"], *(f"Warning: {each}" for each in metrics["warnings"]), sep="\n")
    print(f"Wrote {output / 'report.html'}")

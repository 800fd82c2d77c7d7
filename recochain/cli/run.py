"""`recochain run`."""

from typing import Annotated

from typer import Argument, Option

from recochain import plugins
from recochain.cli import options


def run(
    chain: Annotated[str, Argument(help="cee-digi, cee-reco, mpd-eid, a plugin's, or a .py file.")],
    inputs: options.Inputs,
    output: options.Output,
    model: Annotated[str | None, Option(metavar="FILE", help="The ONNX model.")] = None,
    workers: options.Workers = 1,
    seed: Annotated[int | None, Option(help="Keys the random numbers.")] = None,
    chunk: Annotated[int | None, Option(metavar="EVENTS", help="Events in a chunk.")] = None,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    settings: options.Settings = None,
    mappings: options.Mappings = None,
    keep: Annotated[
        list[str] | None, Option(metavar="A,B", help="The collections to write beside Event.")
    ] = None,
    geometry: options.Geometry = None,
    calibration: options.Calibration = None,
    no_check_inputs: options.NoChecks = False,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    shard: options.Shard = None,
    scheduler: options.Scheduler = None,
    skip_corrupt: options.SkipCorrupt = False,
    part_events: options.PartEvents = None,
) -> None:
    """Run a chain of tasks over event files."""
    loaded = plugins.load_chain(chain)
    source, task_settings = options.source_and_settings(inputs, tree, friends, mappings, settings)
    shared = options.given(model=model) | options.detector(geometry, calibration, no_check_inputs)
    loaded.configure(shared | task_settings)
    if seed is not None:
        loaded.seed = seed
    summary = loaded.run(
        source,
        output,
        keep=keep and [name.strip() for names in keep for name in names.split(",")],
        overwrite=overwrite,
        shard=shard,
        executor=scheduler,
        skip_corrupt=skip_corrupt,
        part_events=part_events,
        resume=resume,
        workers=workers,
        chunk=chunk,
        events=options.event_range(events),
    )
    print(summary)

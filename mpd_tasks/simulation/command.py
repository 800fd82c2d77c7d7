"""The subcommand `simulate mpd`."""

from typing import Annotated

from typer import Option

import mpd_tasks
from recochain.cli import options, simulate


def simulate_mpd(
    output: options.Output,
    more_inputs: simulate.MoreInputs = None,
    n_events: simulate.Number = None,
    inputs: simulate.Inputs = None,
    seed: simulate.Seed = None,
    workers: options.Workers = 1,
    reuse: Annotated[
        int, Option(metavar="K", help="Use each collision K times, with fresh decays and response.")
    ] = 1,
    no_enhance: Annotated[
        bool, Option("--no-enhance", help="No extra fast electrons: all weights are 1.")
    ] = False,
    enrich: Annotated[
        bool, Option("--enrich", help="For training: many electrons and electron-like hadrons.")
    ] = False,
    system: Annotated[str | None, Option(help="UrQMD: such as Au+Au. Bi+Bi by default.")] = None,
    sqrt_snn: Annotated[
        float | None, Option(metavar="GEV", help="UrQMD: energy of a nucleon pair; 9.2 by default.")
    ] = None,
    b_range: simulate.BRange = None,
    events: options.Events = None,
    tree: options.Tree = None,
    mappings: options.Mappings = None,
    frame: options.Frame = None,
    beam_energy: options.BeamEnergy = None,
    unit: options.Unit = None,
    per_nucleon: options.PerNucleon = None,
    settings: options.Settings = None,
    geometry: options.Geometry = None,
    no_check_inputs: options.NoChecks = False,
    overwrite: options.Overwrite = False,
    resume: options.Resume = False,
    shard: options.Shard = None,
    scheduler: options.Scheduler = None,
    skip_corrupt: options.SkipCorrupt = False,
    part_events: options.PartEvents = None,
) -> None:
    """Simulate collisions, by default Bi+Bi at 9.2 GeV, up to tracks in the TPC, TOF and ECal."""
    source = simulate.source_options(
        inputs,
        more_inputs,
        simulate.generator_options(system, b_range, sqrt_snn=sqrt_snn),
        mappings,
        tree=tree,
        frame=frame,
        beam_energy=beam_energy,
        unit=unit,
        per_nucleon=per_nucleon,
    )
    summary = mpd_tasks.simulate_mpd(
        output,
        n_events,
        seed=seed,
        reuse=reuse,
        enhance=not no_enhance,
        enrich=enrich,
        settings=options.detector(geometry, None, no_check_inputs) | options.values(settings),
        workers=workers,
        events=options.event_range(events),
        overwrite=overwrite,
        shard=shard,
        executor=scheduler,
        skip_corrupt=skip_corrupt,
        part_events=part_events,
        resume=resume,
        **source,
    )
    print(summary)

"""`recochain convert`."""

import recochain
from recochain.cli import options


def convert(
    inputs: options.Inputs,
    output: options.Output,
    events: options.Events = None,
    tree: options.Tree = None,
    mappings: options.Mappings = None,
    frame: options.Frame = None,
    beam_energy: options.BeamEnergy = None,
    unit: options.Unit = None,
    per_nucleon: options.PerNucleon = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a generator's events as Event and Particle, in the file's own frame."""
    summary = recochain.convert(
        inputs,
        output,
        tree=tree,
        mapping=options.pairs(mappings, "--map"),
        events=options.event_range(events),
        overwrite=overwrite,
        **options.given(frame=frame, beam_energy=beam_energy, unit=unit, per_nucleon=per_nucleon),
    )
    print(summary)

"""CEE's subcommands."""

from typing import Annotated

from typer import Option

import cee_tasks
from recochain.cli import options, simulate


def train_centrality(
    inputs: options.Inputs,
    output: options.ModelOutput,
    kind: Annotated[
        str,
        Option(
            help="set, or the paper's cnn-ps-fw, cnn-ps-tot, cnn-hit, gat-hit, gat-hit-far, "
            "gat-hit-near or fc-hit."
        ),
    ] = "set",
    prior: Annotated[str, Option(help="The b distribution to assume: bdb or flat.")] = "bdb",
    cross_section: Annotated[
        float | None, Option(metavar="BARN", help="Reaction cross-section, for percentiles.")
    ] = None,
    other_generators: Annotated[
        list[str] | None,
        Option("--other-generator", metavar="NAME=INPUT", help="Test on it too, for the card."),
    ] = None,
    epochs: options.Epochs = None,
    minutes: options.Minutes = None,
    seed: Annotated[
        int, Option(help="Keys the split, the first weights and any digitization.")
    ] = 0,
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
    resume: options.ResumeTraining = False,
) -> None:
    """Train an impact-parameter model on eTOF points, digis or hits with a true b."""
    source, task_settings = options.source_and_settings(inputs, tree, friends, mappings, settings)
    card = cee_tasks.train_centrality(
        source,
        output,
        settings=options.detector(geometry, calibration, no_check_inputs) | task_settings,
        kind=kind,
        prior=prior,
        cross_section=cross_section,
        other_generators=options.pairs(other_generators, "--other-generator"),
        epochs=epochs,
        minutes=minutes,
        resume=resume,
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
    if not card.details["cross_section"]:
        print("Its percentile is NaN, as the sample gives no cross-section; see --cross-section.")


@simulate.with_shared_options
def simulate_cee(
    shared: simulate.SharedOptions,
    system: Annotated[
        str | None, Option(help="QMD: such as Au+Au or Sn124+Sn112. U+U by default.")
    ] = None,
    beam_energy: options.BeamEnergy = None,
    eos: Annotated[str | None, Option(help="QMD: soft (the default) or hard.")] = None,
    deformed: Annotated[bool | None, Option("--deformed", help="QMD: deformed uranium.")] = None,
    b: Annotated[
        str | None, Option(help="QMD: bdb (the default), flat, grid, or a value in fm.")
    ] = None,
) -> None:
    """Simulate collisions, by default U+U at 0.5 GeV per nucleon, up to points on the eTOF."""
    generator = simulate.nuclei(system) | {"eos": eos, "deformed": deformed, "b": b}
    arguments = shared.arguments(generator) | options.given(beam_energy=beam_energy)
    print(cee_tasks.simulate_cee(**arguments))

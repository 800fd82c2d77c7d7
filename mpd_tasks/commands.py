"""`recochain train eid`."""

from typing import Annotated

from typer import Argument, Option

import mpd_tasks
from recochain.cli import options
from recochain.errors import ConfigurationError

_KINDS = "smooth, mlp, mlp-binned, bdt, bdt-binned, cuts, cuts-tpc+tof or cuts-tpc."


def train_eid(
    output: options.ModelOutput,
    inputs: Annotated[
        list[str] | None, Argument(metavar="INPUT...", help="Trees, CSV or Parquet, with a label.")
    ] = None,
    signal: options.Signal = None,
    background: options.Background = None,
    kind: Annotated[str, Option(help=_KINDS)] = "smooth",
    features: Annotated[
        str | None, Option(metavar="A,B", help="By default the paper's that the input has.")
    ] = None,
    label: options.Label = None,
    momentum: Annotated[str, Option(metavar="COLUMN", help="The momentum, in GeV/c.")] = "p",
    weight: options.Weight = None,
    event: options.Event = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="[COLUMN=]VALUE", help="A number that means no measurement."),
    ] = None,
    cut: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=LOW:HIGH", help="A track cut; an end may be empty."),
    ] = None,
    intervals: Annotated[
        str | None, Option(metavar="P0,P1", help="Momentum edges; by default the paper's.")
    ] = None,
    layers: Annotated[str | None, Option(metavar="32,32,16", help="A network's widths.")] = None,
    test_share: Annotated[float, Option(help="Of the events, kept for the test.")] = 0.5,
    epochs: options.Epochs = None,
    minutes: options.Minutes = None,
    seed: Annotated[int, Option(help="Keys the split and the first weights.")] = 0,
    workers: options.Workers = 1,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    settings: options.Settings = None,
    mappings: options.Mappings = None,
    overwrite: options.Overwrite = False,
    resume: options.ResumeTraining = False,
) -> None:
    """Train an electron classifier on labelled tracks, or on signal and background files."""
    from mpd_tasks.training.card import in_words

    source, others, unused = options.truth_sources(
        inputs, signal, background, tree, friends, mappings, settings
    )
    for name in unused:
        raise ConfigurationError(f"--set {name}: here only a reader, such as MiniDst, has options")
    card = mpd_tasks.train_eid(
        source,
        output,
        background=others,
        kind=kind,
        features=features,
        label=label,
        momentum=momentum,
        weight=weight,
        event=event,
        missing=options.marks(missing),
        cuts={n: options.limits(text, "--cut") for n, text in options.pairs(cut, "--cut").items()},
        intervals=intervals,
        layers=layers,
        test_share=test_share,
        epochs=epochs,
        minutes=minutes,
        resume=resume,
        seed=seed,
        workers=workers,
        events=options.event_range(events),
        overwrite=overwrite,
    )
    print(f"Wrote {output}", *in_words(card), sep="\n")

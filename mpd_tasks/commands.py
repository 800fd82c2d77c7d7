"""MPD's subcommands."""

from typing import Annotated

from typer import Option

import mpd_tasks
from recochain.cli import options
from recochain.errors import ConfigurationError


def train_eid(
    inputs: options.Inputs,
    output: options.ModelOutput,
    kind: Annotated[str, Option(help="The classifier: mlp.")] = "mlp",
    epochs: options.Epochs = None,
    minutes: options.Minutes = None,
    seed: int = 0,
    workers: options.Workers = 1,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    settings: options.Settings = None,
    mappings: options.Mappings = None,
    overwrite: options.Overwrite = False,
    resume: options.ResumeTraining = False,
) -> None:
    """Train an electron classifier on tracks with a true PDG code."""
    source, unused = options.source_and_settings(inputs, tree, friends, mappings, settings)
    for name in unused:
        raise ConfigurationError(f"--set {name}: here only a reader, such as MiniDst, has options")
    card = mpd_tasks.train_eid(
        source,
        output,
        kind=kind,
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
        f"Wrote {output}, with the inputs {', '.join(card.inputs)}.\n"
        f"Left out {card.training['unlabelled_tracks']:,} tracks without a true PDG code.\n"
        f"On {test['tracks']:,} test tracks: AUC {test['auc']:.4f}; at a score of 0.5, "
        f"efficiency {test['efficiency']:.1%} and purity {test['purity']:.1%}."
    )

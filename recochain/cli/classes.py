"""`recochain classes`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import recochain
from recochain.cli import options
from recochain.errors import ConfigurationError


def classes(
    inputs: options.Inputs,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the report.")],
    histogram: Annotated[str | None, Option(metavar="NAME", help="A 1D histogram.")] = None,
    observable: Annotated[
        str | None,
        Option(
            metavar="NAME", help="In a tree: a leaf, Collection.field, or a collection to count."
        ),
    ] = None,
    method: Annotated[str, Option(metavar="slice|glauber|gamma", help="The method.")] = "slice",
    system: Annotated[str | None, Option(metavar="Au+Au", help="Projectile and target.")] = None,
    sqrt_snn: Annotated[
        float | None, Option(metavar="GEV", help="The energy of a nucleon pair.")
    ] = None,
    beam_energy: options.BeamEnergy = None,
    sigma_nn: Annotated[
        float | None, Option(metavar="MB", help="Replaces the nucleon-nucleon cross-section.")
    ] = None,
    cross_section: Annotated[
        float | None, Option(metavar="BARN", help="Replaces the Glauber model's.")
    ] = None,
    edges: Annotated[
        str | None, Option(metavar="0,5,10,...", help="In percent; by default every 10.")
    ] = None,
    fit_range: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="By default the central 70% of the events.")
    ] = None,
    efficiency: Annotated[
        float | None, Option(metavar="SHARE", help="How much of the cross-section was recorded.")
    ] = None,
    anchor: Annotated[
        str | None, Option(metavar="VALUE:PERCENTILE", help="A value whose percentile is known.")
    ] = None,
    falling: Annotated[bool, Option("--falling", help="Central events have low values.")] = False,
    continuous: Annotated[bool, Option("--continuous", help="The values are no counts.")] = False,
    drop_empty: Annotated[
        bool, Option("--drop-empty", help="Leave out events without a collision.")
    ] = False,
    geometry: Annotated[str | None, Option(metavar="FILE", help="A table of nuclei.")] = None,
    seed: Annotated[int, Option(help="Of the Glauber events.")] = 0,
    events: options.Events = None,
    tree: options.Tree = None,
    friends: options.Friends = None,
    mappings: options.Mappings = None,
    no_check_inputs: options.NoChecks = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find centrality classes by slicing, a Glauber fit or a Gamma fit."""
    from recochain.classes.page import class_table, summary

    if histogram and (tree or friends or mappings):
        raise ConfigurationError("--tree, --friend and --map apply to a tree; leave them out")
    source = (
        inputs
        if histogram
        else options.source_and_settings(inputs, tree, friends, mappings, None)[0]
    )
    metrics = recochain.centrality_classes(
        source,
        output,
        **options.given(
            histogram=histogram,
            observable=observable,
            method=method,
            system=system,
            sqrt_snn=sqrt_snn,
            beam_energy=beam_energy,
            sigma_nn=sigma_nn,
            cross_section=cross_section,
            edges=None if edges is None else edges.split(","),
            fit_range=_pair(fit_range, "--fit-range", "LOW:HIGH, LOW: or :HIGH"),
            efficiency=efficiency,
            anchor=_pair(anchor, "--anchor", "VALUE:PERCENTILE"),
            falling=falling,
            continuous=continuous,
            drop_empty=drop_empty,
            geometry=geometry,
            seed=seed,
            events=options.event_range(events),
            check_inputs=not no_check_inputs,
            overwrite=overwrite,
        ),
    )
    header, rows = class_table(metrics["classes"])
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        print("  ".join(map(str.rjust, row, widths)))
    print(*summary(metrics), f"Wrote {output / 'report.html'}", sep="\n")


def _pair(text: str | None, option: str, form: str) -> list[str | None] | None:
    if text is None:
        return None
    if text.count(":") != 1:
        raise ConfigurationError(f"{option} {text}: write it as {form}")
    return [part.strip() or None for part in text.split(":")]

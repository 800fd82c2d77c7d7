"""`recochain merge`."""

from typing import Annotated

from typer import Argument, Option

import recochain
from recochain import plugins
from recochain.cli import options


def merge(
    outputs: Annotated[list[str], Argument(metavar="DIR...", help="Datasets or files, or globs.")],
    output: Annotated[str, Option("--output", "-o", help="The ROOT file to write.")],
    chain: Annotated[
        str | None, Option(help="The steering script, if an Accumulator has its own merge.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Join shards or other outputs into one file, with their results and provenance."""
    loaded = plugins.load_chain(chain) if chain else None
    print(recochain.merge(outputs, output, chain=loaded, overwrite=overwrite))

"""`recochain demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import recochain
from recochain.cli import options


def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where the files go.")] = Path("demo"),
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate and reconstruct both experiments' events, and write a page of plots."""
    print(
        "Simulating and reconstructing. The first run also compiles, for about a minute.",
        flush=True,
    )
    for name, found in recochain.demo(folder, overwrite=overwrite)["experiments"].items():
        print(f"\n{name}: {found['headline']}\n    {', '.join(found['files'])}")
    print(f"\nAll events are from the fast simulation. The plots are in {folder / 'report.html'}")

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
    for name, found in recochain.demo(folder, overwrite=overwrite)["experiments"].items():
        print(f"{name}: {found['headline']}\n    {', '.join(found['files'])}")
    print(f"All events are from the fast simulation. The plots are in {folder / 'report.html'}")

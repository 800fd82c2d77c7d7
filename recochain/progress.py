"""A progress bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(
    what: str, total: int | None, show: bool | None
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar. With `show` None, only a terminal gets one."""
    if not (sys.stderr.isatty() if show is None else show):
        yield lambda steps: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Without auto_refresh there is no thread, which keeps forking safe.
    with Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, redirect_stdout=False
    ) as bar:
        task = bar.add_task(what, total=total)
        yield lambda steps: bar.update(task, advance=steps, refresh=True)

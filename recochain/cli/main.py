"""The command's entry: assembles the subcommands and turns errors into exit statuses."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

import recochain
from recochain import plugins
from recochain.cli import convert, demo, describe, merge, run
from recochain.errors import RecochainError, TaskError, one_line

_BUILT_IN: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "run": run.run,
    "merge": merge.merge,
    "convert": convert.convert,
    "inspect": describe.inspect,
    "tasks": describe.tasks,
}
_GROUP_HELP = {
    "calibrate": "Find a detector's calibration in its data.",
    "simulate": "Simulate events.",
    "train": "Train a model and save it as ONNX.",
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"recochain {recochain.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Event reconstruction for heavy-ion experiments."""


def _typer(help: str | None = None) -> typer.Typer:
    return typer.Typer(
        help=help,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def build_app(arguments: Sequence[str]) -> typer.Typer:
    """A plugin's command, registered as `word` or `group.word`, loads only when it may be meant."""
    app = _typer()
    app.callback()(_root)
    for name, command in _BUILT_IN.items():
        app.command(name)(command)
    if arguments and arguments[0] in _BUILT_IN:
        return app
    points = plugins.registered("commands")
    named = {n: p for n, p in points.items() if n.split(".") == list(arguments[: n.count(".") + 1])}
    groups: dict[str, typer.Typer] = {"": app}
    for name, point in (named or points).items():
        group, _, word = name.rpartition(".")
        if group not in groups:
            groups[group] = _typer(_GROUP_HELP.get(group))
            app.add_typer(groups[group], name=group)
        groups[group].command(word)(plugins.load(point))
    return app


def execute(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        build_app(arguments)(list(arguments), prog_name="recochain")
    except SystemExit as stop:
        return int(stop.code or 0)
    except _Terminated:
        return 128 + signal.SIGTERM
    except RecochainError as error:
        if isinstance(error, TaskError) and error.__cause__:
            traceback.print_exception(error.__cause__)
        print(f"recochain: {error}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"recochain: {one_line(error)}", file=sys.stderr)
        return 1
    return 0


class _Terminated(BaseException):
    """A batch system ends a job with SIGTERM. As an exception, it removes unfinished files."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


def main() -> int:
    signal.signal(signal.SIGTERM, _terminate)
    # Workers are the way to more cores; idle BLAS threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make a million objects as they load, and collecting among them finds nothing.
    gc.set_threshold(200_000)
    status = execute(sys.argv[1:])
    gc.freeze()
    return status

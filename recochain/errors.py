"""The errors that recochain raises on purpose, and their exit status on the command line."""

import copy
import difflib
from collections.abc import Iterable
from typing import Self


class RecochainError(Exception):
    """Base of them all. The message is one line, with the cause and the remedy."""

    exit_status = 1

    def at(self, place: str) -> Self:
        """The same error, with its place before the message."""
        placed = copy.copy(self)
        placed.args = (f"{place}{self}",)
        return placed


class ConfigurationError(RecochainError, ValueError):
    """A parameter, the order of tasks or the output path is wrong."""

    exit_status = 2


class InputError(RecochainError, ValueError):
    """A file or an array is missing, damaged, or not what a task needs."""

    exit_status = 2


class CorruptInput(InputError):
    """A file cannot be read. `entries` is the half-open range that is lost, if that is known."""

    entries: tuple[int, int] | None = None


class TaskError(RecochainError, RuntimeError):
    """A task failed while running. The original exception is the cause."""


class OutputError(RecochainError, OSError):
    """The disk or the quota is full."""


def choices(wrong: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest one, or else all of them."""
    by_folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wrong.casefold(), by_folded, n=1, cutoff=0.75)
    if nearest:
        return f"did you mean '{by_folded[nearest[0]]}'?"
    return f"choose from: {listing(by_folded.values())}"


def listing(names: Iterable[str], limit: int = 40) -> str:
    names = list(names)
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more if names else "none"


def one_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in ours."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:200]}" if lines else type(error).__name__


def refusal(cause: str, remedy: str) -> InputError:
    """The error for input that would give plausible, wrong numbers."""
    return InputError(f"{cause}; {remedy} (check_inputs=False or --no-check-inputs overrides)")

"""Where the truth is. Training and evaluation take the same options for it."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from mpd_tasks.reco.track_columns import TrackColumns
from recochain.errors import ConfigurationError
from recochain.io.root_source import as_source
from recochain.parameters import Parameters, parameter
from recochain.source import Source

_NONE = "none"


class TruthOptions(Parameters):
    label: str | None = parameter(None, "column of 1 and 0, 1 and -1, or PDG codes")
    weight: str | None = parameter(None, "column of weights, or none")
    event: str | None = parameter(None, "column that a table's tracks of one event share, or none")

    def truth_columns(self, usual: TrackColumns, has_background: bool) -> dict[str, str | None]:
        """The usual weight and event count only if the input has them."""
        if has_background and self.label:
            raise ConfigurationError("give a label or background files, not both")
        names = {
            "label": None if has_background else self.label or usual.label or "pdg",
            "weight": self.weight or usual.weight,
            "event": self.event or usual.event,
        }
        return {role: None if name == _NONE else name for role, name in names.items()}

    def truth_needed(self, meaning: TrackColumns) -> tuple[list[str], list[str]]:
        """The columns that the input must have, and those that it may."""
        required = [meaning.label, self.weight and meaning.weight, self.event and meaning.event]
        optional = [meaning.weight, meaning.event]
        return [n for n in required if n], [n for n in optional if n and n not in required]


@contextmanager
def opened(inputs: Any, background: Any = None) -> Iterator[list[Source]]:
    with ExitStack() as stack:
        given = [inputs] if background is None else [inputs, background]
        yield [stack.enter_context(closing(as_source(each))) for each in given]

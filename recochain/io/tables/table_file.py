"""What the table formats share."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import IO

import fsspec

from recochain.errors import InputError
from recochain.io.event_file import EventFile, reading
from recochain.io.inputs import Input
from recochain.io.layout import table_layout
from recochain.io.leaves import Leaf


class TableFile(EventFile):
    """Each row is an event."""

    tree_name = "table"
    kind: str

    def __init__(self, given: Input) -> None:
        self.name, self.record = given.name, None
        with reading(self.name, self.kind), ExitStack() as stack:
            stream = given.file
            if isinstance(stream, str):
                system, location = fsspec.core.url_to_fs(stream)
                stream = stack.enter_context(system.open(location, "rb"))
            stream.seek(0)
            self._load(stream, stack)
            self.identity = f"{self.uuid}/{self.tree_name}"
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()

    @abstractmethod
    def _load(self, stream: IO[bytes], resources: ExitStack) -> None:
        """Set `n_events` and `uuid`, and call `_lay_out`."""

    def _lay_out(self, leaves: Sequence[Leaf], problems: Mapping[str, str]) -> None:
        """`problems` says what is wrong with each of the other columns."""
        times = Counter([*(leaf.name for leaf in leaves), *problems])
        twins = {name: "occurs twice; rename one" for name, n in times.items() if n > 1}
        if not times:
            raise InputError(f"{self.name} has no columns; write it again")
        self.layout = table_layout(
            self.tree_name,
            {leaf.name: leaf for leaf in leaves if leaf.name not in twins},
            {name: f"the column '{name}' {why}" for name, why in {**problems, **twins}.items()},
        )

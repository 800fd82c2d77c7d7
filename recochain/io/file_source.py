"""What the sources that read files share."""

from typing import Any

from recochain.errors import CorruptInput, InputError
from recochain.io.inputs import Input, expand, paths_of
from recochain.schema import EVENT
from recochain.source import Source


class FileSource(Source):
    def __init__(self, files: Any, tree: str | None) -> None:
        self.inputs = expand(files, tree)
        if not self.inputs:
            raise InputError("there are no input files; name at least one")
        self._leading = 0

    @property
    def leading(self) -> Input:
        """The input that gives the schemas, which the others must match."""
        return self.inputs[self._leading]

    def names(self) -> list[str]:
        return [given.name for given in self.inputs]

    def start_at_sound_input(self) -> None:
        damage = []
        for index in range(self._leading, len(self.inputs)):
            self._leading = index
            try:
                self.schema(EVENT)
                return
            except CorruptInput as error:
                damage.append(error)
        raise InputError(f"no input can be read. {damage[0]}") from damage[0]

    def paths(self) -> list[str]:
        return paths_of(self.inputs)

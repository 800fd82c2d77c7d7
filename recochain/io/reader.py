"""Readers translate an experiment's branches into the library's collections and fields."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np

from recochain.collection import Collection
from recochain.errors import InputError
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf, Values
from recochain.parameters import Parameters
from recochain.schema import Schema
from recochain.values import whole_numbers

T = TypeVar("T")


class Block:
    """The entries `start` to `stop` of a file. A leaf is read when first asked for."""

    def __init__(self, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self._values: dict[tuple[Leaf, Any], Values] = {}
        self._offsets: dict[Leaf, np.ndarray | None] = {}
        self._results: dict[Any, Any] = {}

    def values(self, leaf: Leaf, dtype: Any = None) -> np.ndarray:
        if (leaf, dtype) not in self._values:
            self._values[leaf, dtype] = _, self._offsets[leaf] = leaf.read(
                self.start, self.stop, dtype
            )
        return self._values[leaf, dtype][0]

    def offsets(self, leaf: Leaf) -> np.ndarray:
        """A leaf with one value per entry counts as lists of one."""
        if leaf not in self._offsets:
            self.values(leaf)
        offsets = self._offsets[leaf]
        return np.arange(self.stop - self.start + 1) if offsets is None else offsets

    def once(self, compute: Callable[["Block"], T]) -> T:
        """A result that several columns share."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return self._results[compute]


@dataclass(frozen=True)
class Column:
    """A field: its first leaf as it stands, or else what `compute` makes of the leaves.

    In a collection with a list per event, the first leaf gives the rows.
    """

    dtype: Any
    leaves: tuple[Leaf, ...]
    compute: Callable[[Block], Any] | None = None

    @classmethod
    def of(cls, leaf: Leaf, dtype: Any = None) -> "Column":
        assert leaf.type is not None
        return cls(leaf.type.dtype if dtype is None else dtype, (leaf,))

    def read(self, block: Block) -> np.ndarray:
        dtype = np.dtype(self.dtype).base
        if self.compute is not None:
            return np.asarray(self.compute(block), dtype)
        leaf = self.leaves[0]
        assert leaf.type is not None
        if dtype.kind == "f" or np.can_cast(leaf.type.dtype.base, dtype):
            return block.values(leaf, dtype)
        remedy = "check that it is the right branch"
        return whole_numbers(leaf.name, block.values(leaf), dtype, remedy)


@dataclass
class Translation:
    """How one collection is read from one file. `origin` is its name there."""

    origin: str
    columns: dict[str, Column]
    per_event: bool = False
    tags: Mapping[str, Any] = field(default_factory=dict)
    aliases: frozenset[str] = frozenset()
    problem: str | None = None

    @classmethod
    def of(cls, group: Group) -> "Translation":
        """A group under its own field names."""
        columns = {name: Column.of(leaf) for name, leaf in group.readable.items()}
        return cls(group.name, columns, not group.jagged, group.tags, problem=group.problem)

    @property
    def schema(self) -> Schema:
        fields = {name: column.dtype for name, column in self.columns.items()}
        return Schema(fields, self.per_event, self.tags, aliases=self.aliases)

    def read(self, block: Block, schema: Schema) -> Collection:
        columns = {name: self.columns[name].read(block) for name in schema.fields}
        if self.per_event:
            return Collection(columns, None if columns else np.arange(block.stop - block.start + 1))
        spare = sorted(self.columns, key=self.aliases.__contains__)
        leaves = {name: self.columns[name].leaves[0] for name in (*columns, *spare)}
        first = max(leaves.values(), key=lambda leaf: leaf.is_list)
        offsets = block.offsets(first)
        for name in columns if first.is_list else ():
            if not leaves[name].is_list:  # a value of the event goes to each of its rows
                columns[name] = np.repeat(columns[name], np.diff(offsets), axis=0)
            elif not np.array_equal(block.offsets(leaves[name]), offsets):
                raise InputError(
                    f"{leaves[name].name} and {first.name} differ in rows per event, so they "
                    "cannot be fields of one collection; check the names and any --map"
                )
        return Collection(columns, offsets)


class Reader(Parameters):
    """Registered in `recochain.readers` as `Collection.ReaderName`. Its fields are options."""

    collection: ClassVar[str]
    # The types that fields get when the user maps them to a leaf.
    dtypes: ClassVar[Mapping[str, Any]] = {}
    # Whether any leaf of a file becomes a field of the collection when a task names it.
    takes_own_names: ClassVar[bool] = False

    @abstractmethod
    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        """None when the file is not this reader's. `group` is the user's choice, if any."""


class Spelling(Reader):
    """A reader for files that differ only in names. Names match whatever their letter case,
    underscores, or ROOT's leading `f`."""

    branches: ClassVar[tuple[str, ...]] = ()
    other_names: ClassVar[Mapping[str, tuple[str, ...]]] = {}
    # A tree without such a branch holds the collection when it has all these as plain leaves.
    required: ClassVar[tuple[str, ...]] = ()

    def translate(self, layout: Layout, group: Group | None) -> Translation | None:
        group = group or self.find(layout)
        if group is None:
            return None
        translation = Translation.of(group)
        if translation.per_event:
            translation.per_event, translation.tags = False, {**group.tags, "one_row_each": True}
        matched = self.match(group)
        if not group.ours:
            renamed = {
                name: self.column(name, group.readable[key]) for name, key in matched.items()
            }
            # Loose leaves need not share their rows, so only named ones are read.
            spare = group.readable if group.jagged and group in layout.loose else matched.values()
            translation.aliases = frozenset(spare) - renamed.keys()
            translation.columns = renamed | {
                name: column for name, column in translation.columns.items() if name not in renamed
            }
        return translation

    def column(self, name: str, leaf: Leaf) -> Column:
        return Column.of(leaf, self.dtypes[name])

    def find(self, layout: Layout) -> Group | None:
        named = filter(None, map(layout.find, (self.collection, *self.branches)))
        loose = (g for g in layout.loose if self.match(g).keys() >= set(self.required or "?"))
        return next(named, None) or next(loose, None)

    def match(self, group: Group) -> dict[str, str]:
        """The group's spelling of each field that it has."""
        found = {}
        numbers = [
            k for k, leaf in group.readable.items() if leaf.type and not leaf.type.dtype.shape
        ]
        for name in self.dtypes:
            for spelling in (name, *self.other_names.get(name, ())):
                alike = [key for key in numbers if folded(key) == folded(spelling)]
                if spelling in alike or len(alike) == 1:
                    found[name] = spelling if spelling in alike else alike[0]
                    break
        return found


def folded(name: str) -> str:
    if name[:1] == "f" and name[1:2].isupper():
        name = name[1:]
    return name.replace("_", "").casefold()

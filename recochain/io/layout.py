"""A file's leaves, sorted into collections under the file's own names."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from recochain.io.leaves import Leaf
from recochain.schema import EVENT, EVENT_FIELDS


@dataclass
class Group:
    """Leaves that share their rows. `problem` says why a branch offers none."""

    name: str
    jagged: bool
    leaves: dict[str, Leaf] = field(default_factory=dict)
    problem: str | None = None
    tags: dict[str, Any] = field(default_factory=dict)
    ours: bool = False

    @cached_property
    def readable(self) -> dict[str, Leaf]:
        return {
            name: leaf
            for name, leaf in self.leaves.items()
            if leaf.type is not None and leaf.type.jagged == self.jagged
        }


@dataclass
class Layout:
    """`loose` holds the top-level leaves under their full names: scalars, then lists.
    `problems` says why some others cannot be read."""

    groups: dict[str, Group] = field(default_factory=dict)
    loose: tuple[Group, ...] = ()
    problems: dict[str, str] = field(default_factory=dict)

    def find(self, name: str) -> Group | None:
        """The group of that name, in any letter case and with or without FairRoot's dot."""
        name = name.rstrip(".")
        alike = [group for key, group in self.groups.items() if key.casefold() == name.casefold()]
        found = self.groups.get(name) or (alike[0] if len(alike) == 1 else None)
        if found is None and (leaf := self.leaf(name)) and leaf.type:
            return Group(name, leaf.type.jagged, {name.rpartition(".")[2]: leaf})
        return found

    @property
    def has_our_header(self) -> bool:
        """True for recochain's files, and for skims of them, which have lost the record."""
        header = self.groups.get(EVENT)
        if header is None or header.jagged or not header.readable.keys() >= EVENT_FIELDS.keys():
            return False
        uid = header.readable["uid"].type
        return uid is not None and uid.dtype == EVENT_FIELDS["uid"]

    def leaf(self, path: str) -> Leaf | None:
        return self._by_path.get(path)

    def group_of(self, leaf: Leaf) -> Group:
        named = (group for group in self.groups.values() if len(group.leaves) > 1)
        return next(
            g for g in (*named, *self.loose, *self.groups.values()) if leaf in g.leaves.values()
        )

    def joined(self, friend: "Layout") -> "Layout":
        """With a friend's collections added. A name that both have stays this layout's."""
        added = {name: group for name, group in friend.groups.items() if name not in self.groups}
        loose = tuple(
            Group(own.name, own.jagged, other.leaves | own.leaves)
            for own, other in zip(self.loose, friend.loose, strict=True)
        )
        return Layout(self.groups | added, loose, friend.problems | self.problems)

    @cached_property
    def _by_path(self) -> dict[str, Leaf]:
        groups = reversed([*self.groups.values(), *self.loose])
        return {
            path: leaf
            for group in groups
            for name, leaf in group.leaves.items()
            for path in (f"{group.name}.{name}", leaf.name)
        }


def table_layout(name: str, columns: dict[str, Leaf], problems: dict[str, str]) -> Layout:
    """The columns are grouped as a tree's plain branches are, and `Name.field` as a member."""
    layout = Layout(problems=problems)
    for path, leaf in columns.items():
        owner, _, member = path.partition(".")
        if owner and member and leaf.is_list:
            layout.groups.setdefault(owner, Group(owner, True)).leaves[member] = leaf
    grouped = {leaf for group in layout.groups.values() for leaf in group.leaves.values()}
    top = {path: leaf for path, leaf in columns.items() if leaf not in grouped}
    add_top_level(layout, name, top, {}, {})
    return layout


def add_top_level(
    layout: Layout,
    tree: str,
    top: dict[str, Leaf],
    counters: dict[str, str],
    stored: dict[str, Any],
) -> None:
    """Group plain branches by `Collection_` prefix, else by counter, else under the tree."""
    typed = {name: (leaf, leaf.type.jagged) for name, leaf in top.items() if leaf.type}
    layout.loose = tuple(
        Group(
            tree,
            jagged,
            {name: leaf for name, (leaf, is_list) in typed.items() if is_list == jagged},
        )
        for jagged in (False, True)
    )
    shared_counters = _repeated(counters.values())
    shared_prefixes = _repeated(name.partition("_")[0] for name in layout.loose[1].leaves)
    for name, (leaf, jagged) in typed.items():
        if name in counters.values():
            continue
        prefix, _, member = name.partition("_")
        counter = counters.get(name)
        if owner := max((key for key in stored if name.startswith(f"{key}_")), key=len, default=""):
            key, member = owner, name.removeprefix(f"{owner}_")
        elif member and prefix[:1].isupper() and prefix in shared_prefixes:
            key = prefix
        elif counter in shared_counters and counter != f"n{prefix}":
            key, member = counter, name
        elif member and (prefix[:1].isupper() or (jagged and prefix in shared_prefixes)):
            key = prefix
        else:
            key, member = name if jagged else tree, name
        group = layout.groups.setdefault(key, Group(key, jagged))
        group.leaves.setdefault(member, leaf)
        if owner:
            group.tags, group.ours = stored[owner]["tags"], True
    if not stored and layout.has_our_header:
        for group in layout.groups.values():
            group.tags = {"skimmed": True}


def _repeated(names: Iterable[str]) -> set[str]:
    return {name for name, times in Counter(names).items() if times > 1}

"""Sorts the leaves of a TTree or an RNTuple into collections, under the file's own names."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import uproot

from recochain.io.leaves import Leaf, NTupleLeaf, TreeLeaf, branch_form, members
from recochain.schema import EVENT, EVENT_FIELDS

_COLLECTION_TYPES = (3, 4)  # TBranchElement::fType of a split TClonesArray, and of a std::vector
_BOOKKEEPING = ("fUniqueID", "fBits")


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


def layout_of(tree: Any, stored: dict[str, Any]) -> Layout:
    """`stored` is recochain's record of the collections, when it wrote the file."""
    layout = Layout()
    top: dict[str, Leaf] = {}
    counters: dict[str, str] = {}
    if isinstance(tree, uproot.TTree):
        for branch in tree.branches:
            groups = list(_object_groups(branch))
            for group in groups:
                layout.groups.setdefault(group.name, group)
            if not groups:
                top.setdefault(branch.name, TreeLeaf(branch.name, branch))
                if branch.count_branch is not None:
                    counters[branch.name] = branch.count_branch.name
    else:
        for path, form in members(tree.to_akform()[0]):
            leaf = NTupleLeaf(".".join(path), tree, form)
            if len(path) == 1:
                top[leaf.name] = leaf
            elif leaf.type is not None and path[-1] not in _BOOKKEEPING:
                _add_ntuple_member(layout, path, leaf, leaf.type.jagged)
    _add_top_level(layout, tree.name, top, counters, stored)
    return layout


def table_layout(name: str, columns: dict[str, Leaf], problems: dict[str, str]) -> Layout:
    """The columns are grouped as a tree's plain branches are, and `Name.field` as a member."""
    layout = Layout(problems=problems)
    for path, leaf in columns.items():
        owner, _, member = path.partition(".")
        if owner and member and leaf.is_list:
            layout.groups.setdefault(owner, Group(owner, True)).leaves[member] = leaf
    grouped = {leaf for group in layout.groups.values() for leaf in group.leaves.values()}
    top = {path: leaf for path, leaf in columns.items() if leaf not in grouped}
    _add_top_level(layout, name, top, {}, {})
    return layout


def _add_ntuple_member(layout: Layout, path: tuple[str, ...], leaf: Leaf, jagged: bool) -> None:
    group = layout.groups.setdefault(path[0], Group(path[0], jagged))
    # Uproot shows a base class as a member called ":_0".
    group.leaves[".".join(part for part in path[1:] if not part.startswith(":"))] = leaf


def _object_groups(branch: Any) -> Iterator[Group]:
    """The groups of a branch that holds objects; none for a branch of plain numbers."""
    name = branch.name.rstrip(".")
    if branch.branches:
        group = Group(name, _is_collection(branch))
        yield group
        yield from _fill(group, branch)
    elif branch.typename == "TClonesArray":
        problem = "it is not split, which hides its members; write it with split level 99"
        yield Group(name, True, problem=problem)
    elif (form := branch_form(branch)) is None:
        yield Group(name, True, problem=f"uproot cannot read its type, {branch.typename}")
    elif form.fields:
        leaves: dict[str, Leaf] = {
            ".".join(path): TreeLeaf(".".join((name, *path)), branch, path)
            for path, _ in members(form)
            if path[-1] not in _BOOKKEEPING
        }
        yield Group(name, form.is_list, leaves)


def _fill(group: Group, parent: Any) -> Iterator[Group]:
    """Add a split branch's members to its group, and yield the collections nested in it."""
    bases = [parent.name + "."] if parent.member("fType", none_if_missing=True) == 1 else []
    for branch in parent.branches:
        if branch.branches and _is_collection(branch):
            yield from _object_groups(branch)
        elif branch.branches:
            yield from _fill(group, branch)
        else:
            name = branch.name.partition("[")[0]
            for prefix in (*bases, group.name + "."):
                name = name.removeprefix(prefix)
            if name.rpartition(".")[2] not in _BOOKKEEPING:
                group.leaves[name] = TreeLeaf(branch.name, branch)


def _is_collection(branch: Any) -> bool:
    return branch.member("fType", none_if_missing=True) in _COLLECTION_TYPES


def _add_top_level(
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

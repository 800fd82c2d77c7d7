"""Finds the collections of a TTree or an RNTuple."""

from collections.abc import Iterator
from typing import Any

import uproot

from recochain.io.layout import Group, Layout, add_top_level
from recochain.io.leaves import Leaf
from recochain.io.root.forms import members
from recochain.io.root.ntuple_leaf import NTupleLeaf
from recochain.io.root.tree_leaf import TreeLeaf, branch_form, is_collection

_BOOKKEEPING = ("fUniqueID", "fBits")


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
    add_top_level(layout, tree.name, top, counters, stored)
    return layout


def _add_ntuple_member(layout: Layout, path: tuple[str, ...], leaf: Leaf, jagged: bool) -> None:
    group = layout.groups.setdefault(path[0], Group(path[0], jagged))
    # Uproot shows a base class as a member called ":_0".
    group.leaves[".".join(part for part in path[1:] if not part.startswith(":"))] = leaf


def _object_groups(branch: Any) -> Iterator[Group]:
    """The groups of a branch that holds objects; none for a branch of plain numbers."""
    name = branch.name.rstrip(".")
    if branch.branches:
        group = Group(name, is_collection(branch))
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
        if branch.branches and is_collection(branch):
            yield from _object_groups(branch)
        elif branch.branches:
            yield from _fill(group, branch)
        else:
            name = branch.name.partition("[")[0]
            for prefix in (*bases, group.name + "."):
                name = name.removeprefix(prefix)
            if name.rpartition(".")[2] not in _BOOKKEEPING:
                group.leaves[name] = TreeLeaf(branch.name, branch)

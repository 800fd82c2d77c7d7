"""Finds the fields that tasks ask for under the file's own names, wherever the file has them."""

import difflib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from recochain.errors import InputError, listing
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Column, Translation, folded
from recochain.io.stored import branch_name


def column_called(found: Translation, name: str) -> Column | None:
    """In any letter case if that leaves no doubt, or as recochain's output spells the name."""
    if name in found.columns:
        return found.columns[name]
    for spelling in (name, branch_name(name)):
        alike = [c for key, c in found.columns.items() if key.casefold() == spelling.casefold()]
        if len({column.leaves for column in alike}) == 1:
            return alike[-1]  # the leaf as it stands comes after a reader's version of it
    return None


def add_fields(
    found: Translation, names: Sequence[str], leaves: Mapping[str, Leaf], layout: Layout
) -> None:
    """Make the names fields, which are written in place of other spellings of the same leaves."""
    origin = layout.find(found.origin)
    own = set(origin.readable.values()) if origin else set()
    added = {}
    for name in names:
        leaf = leaves.get(name) or (layout.leaf(name) if layout.leaf(name) in own else None)
        if column := found.columns.get(name) or (
            Column.of(leaf) if leaf else column_called(found, name)
        ):
            added[name] = column
    new = {column.leaves for name, column in added.items() if name not in found.columns}
    repeats = {name for name, c in found.columns.items() if c.leaves in new and not c.compute}
    found.aliases = (found.aliases | repeats).difference(added)
    found.columns |= added


def leaves_called(layout: Layout, names: Iterable[str], required: Sequence[str]) -> dict[str, Leaf]:
    """A name that several groups have is taken from the one that has most of the names."""
    candidates = {name: _candidates(layout, name) for name in names}
    homes = {leaf: id(home_of(layout, [leaf])) for found in candidates.values() for leaf in found}
    votes = Counter(homes.values())
    chosen = {}
    for name, found in candidates.items():
        most = max((votes[homes[leaf]] for leaf in found), default=0)
        best = [leaf for leaf in found if votes[homes[leaf]] == most]
        if len(best) == 1:
            chosen[name] = best[0]
        elif best and name in required:
            raise InputError(
                f"'{name}' could be {' or '.join(leaf.name for leaf in best)}; write it in full, "
                "or choose with --map"
            )
    return chosen


def home_of(layout: Layout, leaves: Iterable[Leaf]) -> Group:
    """The group that gives the rows. Lists come first, as single values can be repeated."""
    leaf = max(leaves, key=lambda leaf: leaf.is_list)
    flat = layout.loose[0]
    return flat if flat.leaves.get(leaf.name) is leaf else layout.group_of(leaf)


def refuse_unreadable(layout: Layout, names: Iterable[str]) -> None:
    problems = {folded(name): problem for name, problem in layout.problems.items()}
    for name in names:
        if problem := problems.get(folded(name)):
            raise InputError(problem)


def closest(layout: Layout, name: str, fields: Mapping[str, Column]) -> str:
    """The end of a message about a name that the file lacks."""
    groups = (*layout.loose, *layout.groups.values())
    known = {key.casefold(): key for group in groups for key in group.readable}
    known |= {key.casefold(): key for key in (*fields, *layout.problems)}
    near = difflib.get_close_matches(name.casefold(), known, n=4)
    near += [key for key in known if len(name) > 2 and name.casefold() in key and key not in near]
    if near:
        return f"The closest names are {listing((known[key] for key in near), 6)}"
    return f"It has: {listing(fields or known.values())}"


def _candidates(layout: Layout, name: str) -> list[Leaf]:
    if (leaf := layout.leaf(name)) and leaf.type:
        return [leaf]
    spellings = [
        (spelling, leaf)
        for group in (*layout.loose, *layout.groups.values())
        for key, leaf in group.readable.items()
        # In recochain's files, a field of another collection is another quantity.
        for spelling in (leaf.name, f"{group.name}.{key}", *(() if group.ours else (key,)))
    ]
    exact = [leaf for spelling, leaf in spellings if spelling == name]
    alike = [leaf for spelling, leaf in spellings if spelling.casefold() == name.casefold()]
    return list(dict.fromkeys(exact or alike))

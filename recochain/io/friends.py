"""Friends: further collections of the same events, in other files, joined by entry number."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from recochain.errors import InputError
from recochain.io.event_file import EventFile
from recochain.io.files import open_file
from recochain.io.inputs import Input
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf, LeafType, Values
from recochain.io.reader import Block
from recochain.io.translator import Translator
from recochain.schema import EVENT


@dataclass(frozen=True)
class Piece:
    """Entries `start` to `stop` of a friend file."""

    file: Input
    start: int
    stop: int


def pair_up(inputs: Sequence[Input], friends: Sequence[Input]) -> list[list[list[Piece]]]:
    """For each input file, the pieces of each friend that hold its events.

    One friend is a run of files with as many events as the inputs. It is divided as they are,
    unless recochain wrote one side and so chose its own parts.
    """
    paired: list[list[list[Piece]]] = [[] for _ in inputs]
    if not friends:
        return paired
    lengths, inputs_are_ours = zip(*map(_length_and_origin, inputs), strict=True)
    remaining = [(friend, *_length_and_origin(friend)) for friend in friends]
    while remaining:
        ends = list(accumulate(length for _, length, _ in remaining))
        if [length for _, length, _ in remaining[: len(inputs)]] == list(lengths):
            count = len(inputs)
        elif sum(lengths) in ends and (all(inputs_are_ours) or remaining[0][2]):
            count = ends.index(sum(lengths)) + 1
        else:
            raise InputError(_mismatch(inputs, lengths, [item[:2] for item in remaining]))
        files, remaining = remaining[:count], remaining[count:]
        for index, (first, last) in enumerate(pairwise([0, *accumulate(lengths)])):
            pieces = [
                Piece(file, max(first - end + length, 0), min(last, end) - end + length)
                for (file, length, _), end in zip(files, ends, strict=False)
                if end - length < last and end > first
            ]
            paired[index].append(pieces or [Piece(files[0][0], 0, 0)])
    return paired


def friend_layout(main: EventFile, files: Sequence[EventFile], pieces: Sequence[Piece]) -> Layout:
    """The friend's collections, with entries numbered as in `main`."""
    position = 0
    for file, piece in zip(files, pieces, strict=True):
        _require_same_events(main, position, file, piece)
        position += piece.stop - piece.start
    first = files[0].layout
    if len(files) == 1 and files[0].n_events == main.n_events:
        return first
    if any(_contents(file.layout) != _contents(first) for file in files):
        raise InputError(f"the parts of the friend {files[0].name} differ; give them separately")

    def joined(group: Group) -> Group:
        leaves: dict[str, Leaf] = {
            name: _JoinedLeaf([file.layout.leaf(leaf.name) or leaf for file in files], pieces)
            for name, leaf in group.leaves.items()
        }
        return replace(group, leaves=leaves)

    groups = {name: joined(group) for name, group in first.groups.items()}
    return Layout(groups, tuple(map(joined, first.loose)))


class _JoinedLeaf(Leaf):
    def __init__(self, leaves: Sequence[Leaf], pieces: Sequence[Piece]) -> None:
        super().__init__(leaves[0].name)
        self._parts = list(zip(leaves, pieces, strict=True))

    @cached_property
    def type(self) -> LeafType | None:
        return self._parts[0][0].type

    @cached_property
    def edges(self) -> Sequence[int]:
        return [0, *accumulate(stop - start for _, start, stop in self._blocks)]

    @property
    def n_bytes(self) -> int:
        return sum(
            leaf.n_bytes * (piece.stop - piece.start) // max(leaf.edges[-1], 1)
            for leaf, piece in self._parts
        )

    @cached_property
    def _blocks(self) -> list[tuple[Leaf, int, int]]:
        return [
            (leaf, *block)
            for leaf, piece in self._parts
            for block in pairwise(
                sorted(set(np.clip(leaf.edges, piece.start, piece.stop).tolist()))
            )
        ]

    def _read_block(self, index: int) -> Values:
        leaf, start, stop = self._blocks[index]
        return leaf.read(start, stop)


def _length_and_origin(given: Input) -> tuple[int, bool]:
    with closing(open_file(given)) as file:
        return file.n_events, file.record is not None


def _contents(layout: Layout) -> object:
    return {name: (list(group.leaves), group.tags) for name, group in layout.groups.items()}


def _mismatch(
    inputs: Sequence[Input], lengths: Sequence[int], friends: list[tuple[Input, int]]
) -> str:
    for given, length, (friend, found) in zip(inputs, lengths, friends, strict=False):
        if length != found:
            return (
                f"the friend {friend.name} has {found} events and {given.name} has {length}; "
                "a friend must hold the same events"
            )
    return f"{inputs[len(friends)].name} has no friend; give one for each input file, in order"


def _require_same_events(main: EventFile, position: int, friend: EventFile, piece: Piece) -> None:
    """Where uids show that a friend holds other events, equal lengths are not enough."""

    def first_uid(file: EventFile, entry: int) -> int:
        header = Translator(file.name, file.layout, file.identity, {}, ()).get(EVENT)
        assert header is not None
        return int(header.columns["uid"].read(Block(entry, entry + 1))[0])

    ours, other = (main, friend) if main.record else (friend, main)
    if ours.record is None or piece.start == piece.stop:
        return
    # Ours may stem from a third file of the same foreign job, and then has other uids. But a
    # file with the collections of the one that it stems from has to be that very file.
    origins = [source.get("collections") for source in ours.record["inputs"]]
    comparable = other.record is not None or list(other.layout.groups) in origins
    if comparable and first_uid(main, position) != first_uid(friend, piece.start):
        raise InputError(
            f"the friend {friend.name} holds other events than {main.name}; "
            "give the friends in the order of the inputs"
        )

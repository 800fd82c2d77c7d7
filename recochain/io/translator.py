"""Finds each named collection in one file, through the readers and the user's mapping."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from recochain import plugins, random
from recochain.errors import InputError, choices, listing
from recochain.io import own_names
from recochain.io.fairroot import header_columns
from recochain.io.layout import Group, Layout
from recochain.io.leaves import Leaf
from recochain.io.reader import Block, Column, Reader, Translation
from recochain.schema import EVENT, EVENT_DEFAULTS, EVENT_FIELDS, Need, Schema, Schemas


class Translator:
    """`identity` keys the uids of events that come without one."""

    def __init__(
        self,
        name: str,
        layout: Layout,
        identity: str,
        mapping: Mapping[str, str],
        readers: Sequence[Reader],
    ) -> None:
        self.name, self.layout = name, layout
        self._identity, self._mapping, self._configured = identity, mapping, readers
        self._found: dict[str, Translation | None] = {}
        self._needs: dict[str, Need] = {}
        self.used_readers: list[Reader] = []

    def locate(self, collection: str, need: Need) -> None:
        if any(reader.takes_own_names for reader in self._readers(collection)):
            self._needs[collection] = need
            self._found.pop(collection, None)

    def get(self, collection: str) -> Translation | None:
        if collection not in self._found:
            is_header = collection == EVENT
            self._found[collection] = self._header() if is_header else self._translate(collection)
        return self._found[collection]

    def conform(self, wanted: Schemas) -> None:
        """Bridge the harmless differences between this file and the first of the run."""
        self._complete_header(wanted[EVENT])
        for collection in self._needs.keys() & wanted.keys():
            self._adopt_types(collection, wanted[collection])

    def _complete_header(self, wanted: Schema) -> None:
        """Mark as unknown the fields of `Event` that only other files of the run have."""
        header = self.get(EVENT)
        assert header is not None
        for name, dtype in wanted.fields.items():
            if name not in header.columns and (dtype.kind == "f" or name in EVENT_DEFAULTS):
                header.columns[name] = Column(dtype, (), partial(self._default, name))

    def _adopt_types(self, collection: str, wanted: Schema) -> None:
        """One user's tables differ in types by accident: a CSV has doubles, a tree floats."""
        if found := self.get(collection):
            for name, dtype in wanted.fields.items():
                column = found.columns.get(name)
                if column and not column.compute and np.dtype(column.dtype).shape == dtype.shape:
                    found.columns[name] = replace(column, dtype=dtype)

    def explain_missing(self, collection: str, fields: Sequence[str]) -> str:
        found = self.get(collection)
        if fields and collection in self._needs and not (found and found.problem):
            return (
                f"{self.name} has no {' or '.join(fields)}. "
                f"{own_names.closest(self.layout, fields[0], found.columns if found else {})}; "
                f"correct the name, or use --map {collection}.{fields[0]}=LEAF"
            )
        if found is None:
            return (
                f"{self.name} has no such collection. It has: {listing(self.layout.groups)}; "
                f"name the branch with --map {collection}=BRANCH"
            )
        if found.problem:
            return f"the branch {found.origin} of {self.name} cannot be read: {found.problem}"
        return (
            f"{found.origin} in {self.name} has no readable {' or '.join(fields) or 'field'}. It "
            f"has: {listing(found.columns)}; name the leaf with "
            f"--map {collection}.{fields[0] if fields else 'FIELD'}=LEAF"
        )

    def _readers(self, collection: str) -> Iterator[Reader]:
        yield from (reader for reader in self._configured if reader.collection == collection)
        for name, point in plugins.registered("readers").items():
            if name.rpartition(".")[0] == collection:
                yield plugins.load(point)()

    def _from_readers(self, collection: str, group: Group | None) -> Translation | None:
        for reader in self._readers(collection):
            if translation := reader.translate(self.layout, group):
                self.used_readers.append(reader)
                return translation
        return None

    def _translate(self, collection: str) -> Translation | None:
        chosen = self._chosen_group(collection)
        found = self._from_readers(collection, chosen)
        if found is None and (own := chosen or self.layout.find(collection)):
            found = Translation.of(own)
        mapped = self._mapped_leaves(collection, found)
        need = self._needs.get(collection, Need())
        asked = [name for name in (*need.fields, *need.optional) if name not in mapped]
        held = [name for name in asked if found and own_names.column_called(found, name)]
        # A complete collection does not take in other leaves for its optional fields.
        is_complete = held and set(need.fields) <= {*held, *mapped}
        sought = [] if is_complete else [name for name in asked if name not in held]
        named = own_names.leaves_called(self.layout, sought, need.fields)
        giving_rows = [*mapped.values(), *(named[n] for n in need.fields or named if n in named)]
        if giving_rows and (not found or found.problem or (named and not held and not chosen)):
            group = own_names.home_of(self.layout, giving_rows)
            found = self._from_readers(collection, group) or Translation.of(group)
        if found and mapped:
            dtypes = {
                k: v for reader in self._readers(collection) for k, v in reader.dtypes.items()
            }
            self._apply(found, mapped, dtypes)
        if found:
            own_names.add_fields(found, asked, named, self.layout)
        own_names.refuse_unreadable(
            self.layout, set(asked).difference(found.columns if found else ())
        )
        return found

    def _header(self) -> Translation:
        own = self._chosen_group(EVENT) or self.layout.find(EVENT)
        columns = header_columns(self.layout)
        if own and not own.jagged:
            columns |= Translation.of(own).columns
        if not columns and (translated := self._from_readers(EVENT, None)):
            columns = translated.columns
        scalars = self.layout.loose[0].readable
        for name in ("run", "number", "t0", "b", "beam_energy"):
            if name in scalars:
                columns.setdefault(name, Column.of(scalars[name]))
        if not (self.layout.has_our_header and own is self.layout.find(EVENT)):
            # Other programs' numbers repeat across files, so they cannot tell events apart.
            columns.pop("uid", None)
            columns.pop("entry", None)
        standard = {}
        for name, dtype in EVENT_FIELDS.items():
            column = columns.pop(name, None) or Column(dtype, (), partial(self._default, name))
            standard[name] = Column(dtype, column.leaves, column.compute)
        header = Translation(EVENT, standard | columns, True, own.tags if own else {})
        self._apply(header, self._mapped_leaves(EVENT, header), EVENT_FIELDS)
        return header

    def _default(self, name: str, block: Block) -> np.ndarray:
        entries = np.arange(block.start, block.stop)
        if name == "uid":
            return random.keys(entries, self._identity)
        if name in ("entry", "number"):
            return entries
        return np.full(len(entries), EVENT_DEFAULTS.get(name, np.nan))

    def _chosen_group(self, collection: str) -> Group | None:
        branch = self._mapping.get(collection)
        group = self.layout.find(branch) if branch else None
        if branch and group is None:
            raise InputError(
                f"--map {collection}={branch}: {self.name} has no such branch; "
                f"{choices(branch, self.layout.groups)}"
            )
        return group

    def _mapped_leaves(self, collection: str, found: Translation | None) -> dict[str, Leaf]:
        mapped = {}
        for key, path in self._mapping.items():
            owner, _, name = key.rpartition(".")
            if owner != collection:
                continue
            leaf = (found and self.layout.leaf(f"{found.origin}.{path}")) or self.layout.leaf(path)
            leaf = leaf or own_names.leaves_called(self.layout, [path], [path]).get(path)
            if leaf is None or leaf.type is None:
                own_names.refuse_unreadable(self.layout, [path])
                groups = self.layout.groups.values()
                known = [leaf.name for group in groups for leaf in group.readable.values()]
                raise InputError(
                    f"--map {key}={path}: {self.name} has no such readable leaf; "
                    f"{choices(path, known)}"
                )
            mapped[name] = leaf
        return mapped

    def _apply(
        self, found: Translation, mapped: dict[str, Leaf], dtypes: Mapping[str, Any]
    ) -> None:
        for name, leaf in mapped.items():
            if found.per_event and leaf.is_list:
                raise InputError(
                    f"{found.origin}.{name} has one value per event, but {leaf.name} in "
                    f"{self.name} has a list; map another leaf"
                )
            found.columns[name] = Column.of(leaf, dtypes.get(name))
        found.aliases -= mapped.keys()

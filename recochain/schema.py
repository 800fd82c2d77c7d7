"""What a collection holds, and what a task needs from one."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from recochain.errors import ConfigurationError, InputError


@dataclass(frozen=True)
class Schema:
    """The promise made for a collection.

    `fields` maps names to numpy types; `("float32", (30, 30))` is an image in each row.
    `tags` say how it was made and are stored with it. `attachments` are objects for later
    tasks of the same chain. `aliases` are fields that repeat another under the file's own
    spelling, and so are read only when named.
    """

    fields: Mapping[str, Any]
    per_event: bool = False
    tags: Mapping[str, Any] = field(default_factory=dict)
    attachments: Mapping[str, Any] = field(default_factory=dict, compare=False)
    aliases: frozenset[str] = field(default=frozenset(), compare=False)

    def __post_init__(self) -> None:
        types = {name: _storable(name, kind) for name, kind in self.fields.items()}
        object.__setattr__(self, "fields", types)

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, fields={name: self.fields[name] for name in names})


def _storable(name: str, kind: Any) -> np.dtype:
    with suppress(TypeError, ValueError):
        dtype = np.dtype(kind)
        if dtype.base.kind in "biu" or dtype.base.name in ("float32", "float64"):
            return dtype
    raise ConfigurationError(
        f"the field {name} cannot be {kind!r}; use bool, an int type, float32 or float64"
    )


@dataclass(frozen=True)
class Need:
    """The fields that a task reads. With none named, it reads them all."""

    fields: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def lacking(self, schema: Schema) -> list[str]:
        return [name for name in self.fields if name not in schema.fields]

    def require(self, name: str, schema: Schema) -> None:
        if lacking := self.lacking(schema):
            raise InputError(f"{name} has no {lacking[0]}; read the file with GeneratorSource")

    def met_from(self, schema: Schema) -> Schema:
        if not self.fields and not self.optional:
            return schema.only(name for name in schema.fields if name not in schema.aliases)
        return schema.only(n for n in (*self.fields, *self.optional) if n in schema.fields)


Schemas = Mapping[str, Schema]

EVENT = "Event"
# The value of a field of `Event` that a file does not give. Other float fields are NaN.
EVENT_DEFAULTS = {"run": 0, "t0": 0.0, "projectile": 0, "target": 0, "collisions": -1}
EVENT_FIELDS = {
    "uid": "uint64",
    "entry": "int64",
    "run": "int64",
    "number": "int64",
    "t0": "float64",
    "b": "float32",
}

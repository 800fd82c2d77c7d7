"""The four kinds of task, and how a task declares its inputs and outputs."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from recochain.chunk import Chunk
from recochain.errors import ConfigurationError
from recochain.event import Event
from recochain.parameters import Parameters, parameter
from recochain.schema import Need, Schema, Schemas

_NO_TUPLES = "tuples, such as np.histogram's, do not add; return the counts alone, or define merge"


def reads(collection: str, *fields: str, optional: Sequence[str] = ()) -> Any:
    """Declare an input. The attribute becomes a parameter that holds the collection's name."""
    declared: Any = Field(collection, description="name of an input collection")
    declared.metadata.append(Need(fields, tuple(optional)))
    return declared


def writes(collection: str, /, *, per_event: bool = False, **fields: Any) -> Any:
    """Declare an output and its fields' types. The attribute holds the collection's name."""
    if not fields:
        raise ConfigurationError(f"writes('{collection}') needs a field, such as x='float32'")
    declared: Any = Field(collection, description="name of an output collection")
    declared.metadata.append(Schema(fields, per_event))
    return declared


class BaseTask(Parameters):
    """What the four kinds share. The hooks are listed in the order in which they run."""

    kind: ClassVar[str]
    # Set in a task that hands on a changed version of an input, under the same name.
    replaces_input: ClassVar[bool] = False
    # Set in a task that never asks for the run, so that a table in shuffled order stays fast.
    ignores_runs: ClassVar[bool] = False
    name: str | None = parameter(None, "the task's name in summaries and in its random numbers")

    @property
    def label(self) -> str:
        """The task's name; by default its class, with any outputs that were renamed."""
        renamed = [
            getattr(self, attribute)
            for attribute, _ in self.declarations(Schema)
            if getattr(self, attribute) != type(self).model_fields[attribute].default
        ]
        return self.name or "_".join([type(self).__name__, *renamed])

    @classmethod
    def declarations(cls, kind: type) -> Iterator[tuple[str, Any]]:
        """The attributes made by `reads` (kind `Need`) or by `writes` (kind `Schema`)."""
        for attribute, field in cls.model_fields.items():
            yield from ((attribute, item) for item in field.metadata if isinstance(item, kind))

    def inputs(self) -> dict[str, Need]:
        """What the task reads. Override it when that depends on a parameter."""
        return self._by_collection(Need)

    def outputs(self) -> dict[str, Schema]:
        """What the task writes. Override it when that depends on a parameter."""
        return self._by_collection(Schema)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        """Before the run: open tables, refuse inputs by their tags, and tag the outputs."""
        return self.outputs()

    def conditions(self) -> dict[str, Any]:
        """What changes the answer besides the parameters, such as hashes, for the provenance."""
        return {}

    def check(self, sample: Chunk) -> None:
        """Before the run, on the first events of each file: raise `InputError` to refuse it."""

    def init(self, run: int) -> None:
        """In each worker, before its first event and again whenever the run number changes."""

    def finish(self) -> None:
        """In each worker that called `init`, after its last event."""

    def _by_collection(self, kind: type) -> dict[str, Any]:
        declared = [(getattr(self, name), item) for name, item in self.declarations(kind)]
        if len(dict(declared)) < len(declared):
            raise ConfigurationError(f"{self.label} names one collection twice; name it once")
        return dict(declared)


class Task(BaseTask):
    """Computes collections for a chunk of events at once, with numpy or a numba kernel."""

    kind = "Task"

    @abstractmethod
    def exec(self, chunk: Chunk) -> Mapping[str, Any] | None:
        """Return each output by name: a `Collection`, an awkward array, or a dict of columns
        with one row per event."""


class EventTask(BaseTask):
    """Computes collections one event at a time, in plain Python."""

    kind = "EventTask"

    @abstractmethod
    def exec(self, event: Event) -> Mapping[str, Mapping[str, Any]] | None:
        """Return each output by name, as a dict of fields."""


class Filter(BaseTask):
    """Selects events. Later tasks and the output see only those that pass."""

    kind = "Filter"

    @abstractmethod
    def exec(self, chunk: Chunk) -> np.ndarray:
        """Return a boolean for each event."""


class Accumulator(BaseTask):
    """Builds one result, such as a histogram, from all the events."""

    kind = "Accumulator"

    @abstractmethod
    def exec(self, chunk: Chunk) -> Any:
        """Return the result for this chunk alone."""

    def merge(self, earlier: Any, later: Any) -> Any:
        """Join two results, given in input order. The default adds them, dicts key by key."""
        if isinstance(earlier, tuple):
            raise TypeError(_NO_TUPLES)
        if not isinstance(earlier, Mapping):
            return earlier + later
        shared = {key: self.merge(earlier[key], later[key]) for key in earlier if key in later}
        return {**earlier, **later, **shared}

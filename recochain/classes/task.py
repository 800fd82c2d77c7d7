"""Applies stored centrality classes in a chain."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recochain.chunk import Chunk
from recochain.classes.findings import Findings
from recochain.classes.lookup import Lookup
from recochain.classes.observable import needs, require_one_value, values_of
from recochain.classes.tables import load_tables
from recochain.errors import ConfigurationError, InputError
from recochain.io.stored import load_record
from recochain.io.text import read_text
from recochain.parameters import parameter
from recochain.schema import Need, Schema, Schemas
from recochain.task import Task, writes


class _Stored(NamedTuple):
    lookup: Lookup
    mean_b: np.ndarray
    observable: str | None
    hash: str


class CentralityClassifier(Task):
    """Gives each event its centrality class, its percentile, and the mean b of its class in fm.

    `index` counts from the most central class. It is -1, and `mean_b` NaN, outside all classes,
    and for a negative value of an observable that has none.
    """

    classes: Path = parameter(help="the folder that `recochain classes` wrote, or its metrics.json")
    observable: str | None = parameter(
        None, "a leaf, Collection.field, or a collection to count; by default the classes' own"
    )
    check_inputs: bool = parameter(True, "refuse values beyond the classes' central end")
    centrality: str = writes(
        "CentralityClass", per_event=True, index="int16", percentile="float32", mean_b="float32"
    )

    def inputs(self) -> dict[str, Need]:
        return needs(self._observable)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        load_tables(None).check_name(self._observable, Findings(self.check_inputs))
        require_one_value(self._observable, inputs)
        return self.outputs()

    def conditions(self) -> dict[str, Any]:
        return {"classes": self._stored.hash}

    def check(self, sample: Chunk) -> None:
        # Only the range is judged, since triggered data has any mix of classes.
        lookup, values = self._stored.lookup, values_of(self._observable, sample)
        outside = lookup.beyond_central_end(values)
        if outside.sum() > max(10, len(sample) / 10):
            Findings(self.check_inputs).refuse(
                f"{self._observable} is beyond {lookup.edges[0]:.4g}, where the classes in "
                f"{self.classes} end, in {outside.mean():.0%} of the events",
                "name the observable that they were made from",
            )

    def exec(self, chunk: Chunk) -> dict[str, dict[str, np.ndarray]]:
        columns = self.predict(values_of(self._observable, chunk))
        chunk.count("events without a class", (columns["index"] < 0).sum())
        return {self.centrality: columns}

    def predict(self, values: Any) -> dict[str, np.ndarray]:
        """From one value of the observable, or an array of them."""
        values = np.asarray(values, float)
        if min(self._stored.lookup.edges) > -1:  # then a negative value marks a missing one
            values = np.where(values <= -1, np.nan, values)
        index = self._stored.lookup.index(values)
        return {
            "index": index.astype(np.int16),
            "percentile": self._stored.lookup.percentile(values).astype(np.float32),
            "mean_b": self._stored.mean_b[index],
        }

    @property
    def _observable(self) -> str:
        name = self.observable or self._stored.observable
        if name is None:
            raise ConfigurationError(
                f"the classes in {self.classes} come from a histogram; name its leaf or "
                f"collection with {self.label}(observable=...)"
            )
        return name

    @cached_property
    def _stored(self) -> _Stored:
        path = self.classes.expanduser()
        path = path / "metrics.json" if path.is_dir() else path
        text = read_text(path, "centrality classes")
        record = load_record(text, str(path))
        try:
            lookup = Lookup.model_validate(record["lookup"])
            # The last entry serves the index -1.
            mean_b = np.array([*(row["mean_b"] for row in record["classes"]), None], np.float32)
            observable = record["options"]["observable"]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{path} holds no centrality classes; make them with `recochain classes`"
            ) from None
        return _Stored(lookup, mean_b, observable, hashlib.sha256(text.encode()).hexdigest()[:16])

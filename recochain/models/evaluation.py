"""Tests models on events with a truth. Each task's own report is an entry point."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from recochain import plugins
from recochain.chunk import Chunk
from recochain.engine.options import RunOptions
from recochain.errors import ConfigurationError
from recochain.io.root_source import as_source
from recochain.models.model import Model
from recochain.models.split import SEEN_KEY, share_seen, split_masks
from recochain.parameters import parameter
from recochain.schema import EVENT
from recochain.task import Filter


class EvaluationOptions(RunOptions):
    held_out: bool = parameter(False, "only the events that training kept for the test")
    seed: int = parameter(0, "keys any digitization")
    overwrite: bool = parameter(False, "replace an existing report")


@dataclass(frozen=True)
class Candidate:
    """A model under the name that the report gives it."""

    name: str
    path: Path
    model: Model

    def seen(self, uids: np.ndarray) -> tuple[float, list[str]]:
        """The share of these events that it was trained on, and a warning if there are any."""
        share = share_seen(self.model.metadata.get(SEEN_KEY, ""), uids)
        warning = (
            f"{self.name} was trained on about {max(share, 0.01):.0%} of these events, so its "
            "figures are too good. Use other events, or --held-out."
        )
        return share, [warning] if share else []


class HeldOut(Filter):
    """Passes the events that belong to the test set of a training with this seed."""

    seed: int
    shares: Mapping[str, float]

    def exec(self, chunk: Chunk) -> np.ndarray:
        return split_masks(chunk[EVENT]["uid"], self.seed, self.shares)["test"]

    @classmethod
    def from_all(cls, candidates: Sequence[Candidate], shares: Mapping[str, float]) -> "HeldOut":
        seed, *others = {candidate.model.card.training["seed"] for candidate in candidates}
        if others:
            raise ConfigurationError(
                "the models were trained with different seeds, so they share no test set; "
                "evaluate them on new events"
            )
        return cls(seed=seed, shares=shares)


def evaluate(
    models: Any,
    on: Any,
    output: str | os.PathLike[str],
    *,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write report.html and metrics.json into the folder `output`, and return the metrics.

    `settings` configure the tasks that make the models' input. The options are `held_out`, `seed`,
    `variations`, `workers`, `events`, `progress` and `overwrite`; for centrality `prior` and
    `b_range`; and for electrons `background`, `label`, `weight` and `event`.
    """
    given = [models] if isinstance(models, str | os.PathLike) else models
    paths = list(dict.fromkeys(map(Path, given)))
    if not paths:
        raise ConfigurationError("name at least one model")
    names = [path.name.removesuffix(".onnx") for path in paths]
    if len(set(names)) < len(names):
        names = list(map(str, paths))
    first, evaluators = Model(paths[0]), plugins.registered("evaluators")
    task = first.card.task
    if task not in evaluators:
        raise ConfigurationError(
            f"{paths[0]} is a model for {task}, which has no report; install "
            "the plugin that evaluates it"
        )
    opened = [first, *(Model(path, task) for path in paths[1:])]
    candidates = list(map(Candidate, names, paths, opened))
    with closing(as_source(on)) as source:
        return plugins.load(evaluators[task])(candidates, source, output, settings or {}, **options)

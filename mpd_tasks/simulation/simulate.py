"""The whole simulation: collision, deuterons, decays and response."""

import os
from collections.abc import Mapping
from typing import Any

from mpd_tasks.simulation.decays import Decays
from mpd_tasks.simulation.deuterons import Deuterons
from mpd_tasks.simulation.response import BarrelResponse
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError
from recochain.generators.cascade import UrqmdSource
from recochain.generators.collider import BoostToCollider
from recochain.generators.convert import CountCollisions
from recochain.generators.simulation import Simulation
from recochain.schema import EVENT
from recochain.task import BaseTask


def simulate_mpd(
    output: str | os.PathLike[str],
    n_events: int | None = None,
    *,
    inputs: Any = None,
    seed: int | None = None,
    reuse: int = 1,
    enhance: bool = True,
    enrich: bool = False,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    **options: Any,
) -> Summary:
    """Write `Event` and `Track` for UrQMD collisions, or for generator files.

    Each collision is used `reuse` times; `n_events` and `events` count collisions. Without
    `enhance` all weights are 1, and `enrich` makes a sample for training. Without a seed, one is
    drawn and recorded. `settings` configure the tasks, as in `Chain.configure`. The options are
    those of `Chain.run`, and those of `UrqmdSource` or, with `inputs`, of `GeneratorSource`.
    """
    if enrich and not enhance:
        raise ConfigurationError("an enriched sample needs weights; give --enrich or --no-enhance")
    simulation = Simulation(UrqmdSource, output, n_events, inputs, seed, overwrite, resume, options)
    decays = Decays(sampling="enriched" if enrich else "enhanced" if enhance else "plain")
    tasks: list[BaseTask] = [CountCollisions(), BoostToCollider(), decays, BarrelResponse()]
    if simulation.largest_nucleus <= 1:
        tasks.insert(2, Deuterons())
    return simulation.run(tasks, settings, keep=[EVENT, "Track"], reuse=reuse)

"""The whole simulation: collision, coalescence, boost and transport."""

import os
from collections.abc import Mapping
from typing import Any

from cee_tasks.simulation.transport import Transport
from recochain.engine.summary import Summary
from recochain.generators.boost import BoostToTarget
from recochain.generators.coalescence import Coalescence
from recochain.generators.convert import CountCollisions
from recochain.generators.fields import PLACE
from recochain.generators.qmd.source import QmdSource
from recochain.generators.simulation import Simulation
from recochain.task import BaseTask

_HELIUM_4 = 4
_ALL_FREE = (
    "the input has neither fragments nor positions, so all nucleons stayed free, and far more "
    "reach the wall than in a real event"
)


def simulate_cee(
    output: str | os.PathLike[str],
    n_events: int | None = None,
    *,
    inputs: Any = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    **options: Any,
) -> Summary:
    """Write `Event`, `Particle` and `ETofPoint` for QMD collisions, or for generator files.

    Without a seed, one is drawn and recorded. `settings` configure the tasks, as in
    `Chain.configure`. The options are those of `Chain.run`, and those of `QmdSource` or, with
    `inputs`, of `GeneratorSource`.
    """
    simulation = Simulation(QmdSource, output, n_events, inputs, seed, overwrite, resume, options)
    particles, largest = simulation.source.schema("Particle"), simulation.largest_nucleus
    tasks: list[BaseTask] = [CountCollisions(), BoostToTarget(), Transport()]
    has_places = particles is not None and particles.fields.keys() >= set(PLACE)
    # A cascade may make the lightest nuclei itself, but only a fragment model makes larger ones.
    if has_places and largest <= _HELIUM_4:
        tasks.insert(1, Coalescence())
    notes = [_ALL_FREE] if not has_places and largest == 1 else []
    return simulation.run(tasks, settings, notes=notes)

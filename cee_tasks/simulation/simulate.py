"""The whole simulation: collision, coalescence, boost and transport."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cee_tasks.simulation.transport import Transport
from recochain.chain import Chain
from recochain.engine.run import RunOptions
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError
from recochain.generators.boost import BoostToTarget
from recochain.generators.coalescence import Coalescence
from recochain.generators.convert import CountCollisions
from recochain.generators.fields import PLACE
from recochain.generators.qmd.source import QmdSource
from recochain.generators.source import GeneratorSource
from recochain.io.dataset import latest_attempt
from recochain.source import Source
from recochain.task import BaseTask

_HELIUM_4 = 4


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
    run_options = {name: options.pop(name) for name in RunOptions.model_fields if name in options}
    if seed is None:
        earlier = latest_attempt(Path(output).expanduser()) if resume else None
        seed = earlier["seed"] if earlier else secrets.randbits(48)
    source: Source
    if inputs is not None:
        source = GeneratorSource(inputs, **options)
        if n_events is not None and run_options.get("events"):
            raise ConfigurationError("give -n or --events, not both")
        run_options["events"] = run_options.get("events") or (0, n_events)
    elif n_events is None:
        raise ConfigurationError(
            "give the number of events with -n, or generator files with --input"
        )
    else:
        source = QmdSource(events=n_events, seed=seed, **options)
    particles = source.schema("Particle")
    tasks: list[BaseTask] = [CountCollisions(), BoostToTarget(), Transport()]
    has_places = particles is not None and particles.fields.keys() >= set(PLACE)
    largest = source.largest_nucleus if isinstance(source, GeneratorSource) else 1
    # A cascade may make the lightest nuclei itself, but only a fragment model makes larger ones.
    if has_places and largest <= _HELIUM_4:
        tasks.insert(1, Coalescence())
    chain = Chain(tasks, seed=seed).configure(settings or {})
    summary = chain.run(source, output, overwrite=overwrite, resume=resume, **run_options)
    if not has_places and largest == 1:
        summary.notes.append(
            "the input has neither fragments nor positions, so all nucleons stayed free, and far "
            "more reach the wall than in a real event"
        )
    summary.notes.append(f"the seed is {seed}")
    if n_events is not None and inputs is not None and summary.events_read < n_events:
        summary.notes.append(f"the input has only {summary.events_read:,} events")
    return summary

"""What every experiment's `simulate` does: choose the seed and the events, and run its tasks."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from recochain.chain import Chain
from recochain.engine.division import checked_range
from recochain.engine.options import ProductionOptions
from recochain.engine.summary import Summary
from recochain.errors import ConfigurationError
from recochain.generators.reuse import ReusedSource
from recochain.generators.source import GeneratorSource
from recochain.io.output.dataset import latest_attempt
from recochain.source import Source
from recochain.task import BaseTask


class Simulation:
    """Events come from the files `inputs`, or else from `generator(events=..., seed=...)`.

    The options are those of `Chain.run` and of the source.
    """

    def __init__(
        self,
        generator: Callable[..., Source],
        output: str | os.PathLike[str],
        n_events: int | None,
        inputs: Any,
        seed: int | None,
        overwrite: bool,
        resume: bool,
        options: Mapping[str, Any],
    ) -> None:
        run_options = {k: v for k, v in options.items() if k in ProductionOptions.model_fields}
        chosen = ProductionOptions(**run_options)
        options = {k: v for k, v in options.items() if k not in run_options}
        if seed is None and chosen.shard:
            raise ConfigurationError("shards have to share their seed; give one with --seed")
        if seed is None:
            earlier = latest_attempt(Path(output).expanduser()) if resume else None
            seed = earlier["seed"] if earlier else secrets.randbits(48)
        self.source: Source
        if inputs is not None:
            self.source = GeneratorSource(inputs, **options)
            if chosen.skip_corrupt:
                self.source.start_at_sound_input()
            if n_events is not None and run_options.get("events"):
                raise ConfigurationError("give -n or --events, not both")
            run_options["events"] = run_options.get("events") or (0, n_events)
        elif n_events is None:
            raise ConfigurationError(
                "give the number of events with -n, or generator files with --input"
            )
        else:
            self.source = generator(events=n_events, seed=seed, **options)
        self.seed, self._output = seed, output
        self._generated = n_events if inputs is None else None
        self._asked_of_files = None if inputs is None or chosen.shard else n_events
        self._run_options: dict[str, Any] = run_options | {"overwrite": overwrite, "resume": resume}

    @property
    def largest_nucleus(self) -> int:
        return self.source.largest_nucleus if isinstance(self.source, GeneratorSource) else 1

    def run(
        self,
        tasks: Sequence[BaseTask],
        settings: Mapping[str, Any] | None,
        *,
        keep: Sequence[str] | None = None,
        reuse: int | None = None,
        notes: Sequence[str] = (),
    ) -> Summary:
        """With `reuse`, the events go through a `ReusedSource`; ranges still count originals."""
        source, options = self.source, dict(self._run_options)
        if reuse is not None:
            source = ReusedSource(source, reuse, self.seed)
            given = ProductionOptions(events=options.get("events")).events
            start, stop = checked_range(given, self._generated)
            options["events"] = start * reuse, stop and stop * reuse
        chain = Chain(tasks, seed=self.seed, keep=keep).configure(settings or {})
        summary = chain.run(source, self._output, **options)
        summary.notes += [*notes, f"the seed is {self.seed}"]
        read = summary.events_read // (reuse or 1)
        if read < (self._asked_of_files or 0):
            summary.notes.append(f"the input has only {read:,} events")
        return summary

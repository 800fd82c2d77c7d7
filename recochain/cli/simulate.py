"""What every experiment's `simulate` command has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Argument, Option

from recochain.cli import options
from recochain.errors import ConfigurationError


@dataclass(frozen=True, kw_only=True)
class SharedOptions:
    output: options.Output
    more_inputs: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None
    n_events: Annotated[int | None, Option("-n", help="Number of collisions.")] = None
    inputs: Annotated[
        list[str] | None,
        Option("--input", metavar="FILE...", help="Take events from generator files."),
    ] = None
    seed: Annotated[int | None, Option(help="By default one is drawn and recorded.")] = None
    workers: options.Workers = 1
    b_range: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Limits of b in fm, without --input.")
    ] = None
    events: options.Events = None
    tree: options.Tree = None
    mappings: options.Mappings = None
    frame: options.Frame = None
    unit: options.Unit = None
    per_nucleon: options.PerNucleon = None
    settings: options.Settings = None
    geometry: options.Geometry = None
    no_check_inputs: options.NoChecks = False
    overwrite: options.Overwrite = False
    resume: options.Resume = False
    shard: options.Shard = None
    scheduler: options.Scheduler = None
    skip_corrupt: options.SkipCorrupt = False
    part_events: options.PartEvents = None

    def arguments(self, of_generator: Mapping[str, Any], **of_files: Any) -> dict[str, Any]:
        """For the Python function. An option of the source that makes no events is refused."""
        if self.more_inputs and not self.inputs:
            raise ConfigurationError(f"{self.more_inputs[0]}: name generator files after --input")
        generator = options.given(**of_generator, b_range=self.b_range and self.b_range.split(":"))
        files = options.given(
            mapping=options.pairs(self.mappings, "--map") or None,
            tree=self.tree,
            frame=self.frame,
            unit=self.unit,
            per_nucleon=self.per_nucleon,
            **of_files,
        )
        for name in generator if self.inputs else files:
            when = "to" if self.inputs else "without"
            raise ConfigurationError(f"{name} does not apply {when} --input; leave it out")
        detector = options.detector(self.geometry, None, self.no_check_inputs)
        return {
            "output": self.output,
            "n_events": self.n_events,
            "inputs": self.inputs and [*self.inputs, *(self.more_inputs or ())],
            "seed": self.seed,
            "settings": detector | options.values(self.settings),
            "workers": self.workers,
            "events": options.event_range(self.events),
            "overwrite": self.overwrite,
            "resume": self.resume,
            "shard": self.shard,
            "executor": self.scheduler,
            "skip_corrupt": self.skip_corrupt,
            "part_events": self.part_events,
            **generator,
            **files,
        }


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the fields of `SharedOptions` in place of the command's first parameter."""
    shared = signature(SharedOptions).parameters
    _, *own = (
        p.replace(kind=Parameter.KEYWORD_ONLY) for p in signature(command).parameters.values()
    )

    @wraps(command)
    def run(**given: Any) -> None:
        command(SharedOptions(**{name: given.pop(name) for name in shared}), **given)

    listed, place = list(shared.values()), list(shared).index("b_range")
    run.__signature__ = Signature([*listed[:place], *own, *listed[place:]])  # type: ignore[attr-defined]
    return run


def nuclei(system: str | None) -> dict[str, str | None]:
    if not system:
        return {}
    projectile, plus, target = system.partition("+")
    if not plus:
        raise ConfigurationError(f"--system {system}: write it like Au+Au")
    return {"projectile": projectile or None, "target": target}

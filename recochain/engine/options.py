"""How a run is carried out. None of this changes an event."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from recochain.parameters import Parameters, parameter

EventRange = tuple[int | None, int | None]


class RunOptions(Parameters):
    workers: int = parameter(1, "number of processes", ge=1)
    chunk: int | None = parameter(None, "events in a chunk; by default a few MB of them", ge=1)
    events: EventRange | None = parameter(None, "half-open range over all the inputs")
    progress: bool | None = parameter(None, "show a progress bar; by default on a terminal")

    def for_run(self) -> dict[str, Any]:
        """Of a subclass's options, those that `Chain.run` takes."""
        return {name: getattr(self, name) for name in RunOptions.model_fields}


class ProductionOptions(RunOptions):
    """With those that only a chain's own run has, and not a training or an evaluation."""

    executor: Any = parameter(None, "a Dask client, or its scheduler's address or file")
    shard: tuple[int, int] | None = parameter(None, "(I, N): only share I of N, counted from 0")
    skip_corrupt: bool = parameter(False, "leave out and record what cannot be read")
    part_events: int | None = parameter(None, "events in a part of a dataset", ge=1)

    @field_validator("shard", mode="before")
    @classmethod
    def _from_text(cls, shard: Any) -> Any:
        if isinstance(shard, str) and shard.count("/") != 1:
            raise ValueError("write it as I/N, such as 0/100")
        return shard.split("/") if isinstance(shard, str) else shard

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        index, count = self.shard or (0, 1)
        if not 0 <= index < count:
            raise ValueError(f"there is no shard {index}/{count}; of N shards, give 0 to N-1")
        if self.executor is not None and self.workers != 1:
            raise ValueError("a Dask cluster has its own workers; leave out -j (workers=)")
        return self

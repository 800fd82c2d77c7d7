"""The chain that turns simulated events into what models are trained and tested on."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from cee_tasks.reco.digitizer import Digitizer
from cee_tasks.reco.hit_builder import HitBuilder
from cee_tasks.reco.inference import HIT_FIELDS
from cee_tasks.reco.phase_space import Acceptance, PhaseSpaceBinner
from cee_tasks.reco.wall import WallTask
from recochain.chain import Chain
from recochain.chunk import Chunk
from recochain.errors import InputError
from recochain.schema import EVENT, Schema, Schemas
from recochain.strips.wall import Wall
from recochain.task import BaseTask, Task, reads

# The paper's: a fifth to test on, and a fifth of the rest to stop on.
SHARES = {"train": 0.64, "validation": 0.16, "test": 0.2}
_LARGEST_B_FM = 30


class RequireTrueB(Task):
    def check(self, sample: Chunk) -> None:
        self.exec(sample)

    def exec(self, chunk: Chunk) -> None:
        b = chunk[EVENT]["b"]
        if not np.isfinite(b).all() or (b < 0).any():
            raise InputError(
                "the true b is not set; use simulated events, and name the leaf with "
                "--map Event.b=LEAF if it is not FairRoot's"
            )
        if b.max() > _LARGEST_B_FM:
            raise InputError(f"b reaches {b.max():.3g}, which no nuclei can; give it in fm")


class FindWall(WallTask):
    """Learns which wall the hits are on."""

    hits: str = reads("ETofHit", "strip", *HIT_FIELDS)

    def connect(self, inputs: Schemas) -> dict[str, Schema]:
        self._wall = self.wall_of(self.hits, inputs[self.hits])
        return {}

    def exec(self, chunk: Chunk) -> None:
        self.require_strips(chunk[self.hits]["strip"], self._wall)


def collection_for(acceptance: str | None) -> str:
    """The hits, or the phase-space image of an acceptance."""
    return f"PhaseSpace{acceptance.title()}" if acceptance else "ETofHit"


def truth_chain(
    acceptances: Iterable[Acceptance | None],
    settings: Mapping[str, Any],
    seed: int,
    selection: Sequence[BaseTask] = (),
) -> Chain:
    """Keeps `collection_for` each acceptance."""
    wanted = list(dict.fromkeys(acceptances))
    tasks = [RequireTrueB(), *selection]
    for acceptance in wanted:
        if acceptance is None:
            tasks += [Digitizer(), HitBuilder(), FindWall()]
        else:
            tasks.append(PhaseSpaceBinner(acceptance=acceptance, image=collection_for(acceptance)))
    # The binners have names of their own, but take the same settings.
    shared = {key.removeprefix("PhaseSpaceBinner."): value for key, value in settings.items()}
    keep = [collection_for(acceptance) for acceptance in wanted]
    return Chain(tasks, seed=seed, keep=keep, reuse=True).configure(shared)


def wall_of(chain: Chain) -> Wall | None:
    """Of the hits, once the chain has started."""
    return next((task._wall for task in chain.tasks if isinstance(task, FindWall)), None)

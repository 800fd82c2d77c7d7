"""The kinds of centrality model: what each one reads, its network, and how it trains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from cee_tasks.reco.inference import HIT_INPUTS
from cee_tasks.reco.phase_space import Acceptance
from cee_tasks.training.networks.base import Network
from cee_tasks.training.networks.cnn import HitCnn, PhaseSpaceCnn
from cee_tasks.training.networks.gat import FullGat, MaskedGat
from cee_tasks.training.networks.particle_set import ParticleSet
from cee_tasks.training.networks.strips import FullyConnected
from recochain.strips.wall import Wall
from recochain.training.schedule import (
    Schedule,
    epochs_for,
    exponential_decay,
    warm_up_and_exponential_decay,
)

DEFAULT = "set"
_STRIPS = ("strip", *HIT_INPUTS)


@dataclass(frozen=True)
class Kind:
    """`acceptance` is that of a phase-space image, for a kind that reads one in place of hits.
    A `mirrored` kind trains on mirrored events too."""

    network: Callable[[Wall, tuple[float, float]], Network]
    schedule: Callable[[int], Schedule]
    inputs: tuple[str, ...] = _STRIPS
    acceptance: Acceptance | None = None
    mirrored: bool = False


def _default_schedule(rows: int) -> Schedule:
    batch_size = 64 if rows < 20_000 else 256
    epochs = epochs_for(2000, rows, batch_size, fewest=30, most=100)
    return Schedule(epochs, batch_size, learning_rate=8e-3, weight_decay=min(3000 / rows, 0.5))


def _paper_schedule(shape: Callable[[float], float], rows: int) -> Schedule:
    """The rate and the patience are the paper's. It gives no batch size or speed of decay, and
    reached its best weights within 40 epochs. The weight decay, of a factor e in two epochs, is
    ours: without it they overfit a sample that is smaller than the paper's."""
    batch_size, rate = 16 if rows < 20_000 else 64, 5e-4
    decay = min(batch_size / (2 * rows * rate), 2.0)
    return Schedule(40, batch_size, rate, decay, shape, patience=10)


_DECAY = partial(_paper_schedule, exponential_decay)
_WARM_UP = partial(_paper_schedule, warm_up_and_exponential_decay)

KINDS = {
    DEFAULT: Kind(ParticleSet, _default_schedule, HIT_INPUTS, mirrored=True),
    "cnn-ps-fw": Kind(PhaseSpaceCnn, _DECAY, ("image",), "forward"),
    "cnn-ps-tot": Kind(PhaseSpaceCnn, _DECAY, ("image",), "total"),
    "cnn-hit": Kind(HitCnn, _DECAY),
    "gat-hit": Kind(FullGat, _WARM_UP),
    "gat-hit-far": Kind(partial(MaskedGat, near=False), _WARM_UP),
    "gat-hit-near": Kind(partial(MaskedGat, near=True), _WARM_UP),
    "fc-hit": Kind(FullyConnected, _DECAY),
}

"""What training asks of a network."""

from collections.abc import Mapping
from types import MappingProxyType

from torch import Tensor, nn

from recochain.collection import Collection

Inputs = Mapping[str, Tensor]


class Network(nn.Module):
    """`forward` takes the graph's inputs by name. It gives `b` in fm, and may give `below` and
    `above`, the reach of an interval, and the `further_outputs`."""

    # How many events are computed together, in training and in onnxruntime.
    events_in_training = 4096
    events_per_call = 128
    further_outputs: Mapping[str, str] = MappingProxyType({})

    def __init__(self, b_range: tuple[float, float]) -> None:
        super().__init__()
        self.b_range = b_range

    def adapt(self, rows: Collection) -> None:
        """Take the normalisation from training events."""

    def losses(self, inputs: Inputs, b: Tensor) -> Tensor:
        """The loss of each event. The paper's is the squared error."""
        return (self(inputs)["b"] - b) ** 2

    def in_fm(self, output: Tensor) -> dict[str, Tensor]:
        low, high = self.b_range
        return {"b": (low + high) / 2 + (high - low) / 4 * output[:, 0]}

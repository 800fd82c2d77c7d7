"""Turns a torch network into an ONNX graph that is shown to give the same answers."""

import logging
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch

from recochain.models.builder import OPSET
from recochain.models.model import Graph
from recochain.models.saving import require_same


def checked_graph(
    network: torch.nn.Module,
    held_out: Mapping[str, np.ndarray],
    lengths: Mapping[str, str],
    outputs: list[str],
) -> onnx.ModelProto:
    """`network` takes the arrays of `held_out` in order; `lengths` names each one's length."""
    tensors = tuple(torch.tensor(values) for values in held_out.values())
    graph = _to_onnx(_Spread(network).eval(), tensors, lengths, outputs)
    with torch.no_grad():
        expected = network(*tensors)
    found = Graph(graph.SerializeToString()).run(held_out)
    for name, ours in zip(outputs, expected, strict=True):
        require_same(name, ours.numpy(), found[name])
    return graph


class _Spread(torch.nn.Module):
    """Gives any network the one signature that the exporter's shapes can be matched to."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        return self.network(*inputs)


def _to_onnx(
    network: _Spread,
    tensors: tuple[torch.Tensor, ...],
    lengths: Mapping[str, str],
    outputs: list[str],
) -> onnx.ModelProto:
    dims = {name: torch.export.Dim(name) for name in set(lengths.values())}
    # The exporter remarks on its own internals and on packages that are not needed here.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (tensors,),
            input_names=list(lengths),
            output_names=outputs,
            dynamic_shapes=(tuple({0: dims[length]} for length in lengths.values()),),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    graph = model.graph
    # Stack traces, with the paths of the machine that trained.
    for item in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        del item.metadata_props[:]
    return model
